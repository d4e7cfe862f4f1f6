//! What the coordinator does without being asked.

use super::{Grid, State};
use parking_lot::MutexGuard;
use std::sync::Arc;
use std::time::Duration;

/// How often leases are checked while nothing else happens.
const TICK: Duration = Duration::from_millis(250);
/// Between two slices of the workers that have changed.
const CATCH_UP_PAUSE: Duration = Duration::from_millis(1);
const TICKS_BETWEEN_SWEEPS: u32 = 240;

impl Grid {
    pub fn start_chores(self: &Arc<Self>) {
        tokio::spawn(self.clone().keep_time());
        tokio::spawn(self.clone().keep_tidy());
        let planner = self.clone();
        std::thread::spawn(move || planner.plan_forever());
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            self.update(|state| state.catalog.expire_uploads(self.clock.now().unix_ms));
            for _ in 0..TICKS_BETWEEN_SWEEPS {
                tokio::time::sleep(TICK).await;
                while self.update(State::catch_up_history) {
                    tokio::time::sleep(CATCH_UP_PAUSE).await;
                }
                let has_new_places = self.update(|state| {
                    state.advance_history(self.clock.now());
                    state.printed.retain(|(worker, ticket), _| state.scheduler.holds_lease(*worker, *ticket));
                    state.rollouts.advance(self.clock.now().uptime)
                });
                if has_new_places {
                    self.notices.tell_all();
                }
            }
        }
    }

    /// Fires the transitions that need no worker, a slice at a time. It needs a thread of its own.
    fn plan_forever(&self) {
        loop {
            let mut state = self.state.lock();
            self.wants_planning.wait_while(&mut state, |state| !state.scheduler.is_planning());
            // Whoever waits for the lock goes first.
            MutexGuard::unlock_fair(state);
            self.update(|state| state.scheduler.plan());
        }
    }
}
