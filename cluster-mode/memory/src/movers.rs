//! The threads that carry out transfers.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// So many transfers are in flight at once, each on a link of its own. The rest wait their turn.
const MOVERS_MAX: usize = 8;
const IDLE_TIME_MAX: Duration = Duration::from_secs(1);

type Errand = Box<dyn FnOnce() + Send>;

/// Threads that start when there is work, and end when there has been none for a while.
#[derive(Default)]
pub struct Movers {
    roster: Mutex<Roster>,
    has_work: Condvar,
}

#[derive(Default)]
struct Roster {
    errands: VecDeque<Errand>,
    threads: usize,
}

impl Movers {
    pub fn run(self: &Arc<Self>, errand: Errand) {
        let mut roster = self.roster.lock();
        roster.errands.push_back(errand);
        if self.has_work.notify_one() || roster.threads == MOVERS_MAX {
            return;
        }
        let movers = self.clone();
        match std::thread::Builder::new().name("tier-mover".into()).spawn(move || movers.work()) {
            Ok(_) => roster.threads += 1,
            // Dropping an errand fails its transfer, which would otherwise wait for ever.
            Err(_) if roster.threads == 0 => roster.errands.clear(),
            Err(_) => {}
        }
    }

    fn work(&self) {
        let mut roster = self.roster.lock();
        loop {
            if let Some(errand) = roster.errands.pop_front() {
                MutexGuard::unlocked(&mut roster, errand);
            } else if self.has_work.wait_for(&mut roster, IDLE_TIME_MAX).timed_out() && roster.errands.is_empty() {
                roster.threads -= 1;
                return;
            }
        }
    }
}
