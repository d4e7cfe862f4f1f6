//! The group commits that make the state durable.

use super::Grid;
use anyhow::Result;
use gleaner_net::protocol::Order;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// Under load, commits are this far apart, because each costs as much as dozens of results.
const COMMIT_INTERVAL: Duration = Duration::from_millis(5);

impl Grid {
    /// Whatever arrives during one commit joins the next.
    pub(super) fn commit_forever(&self) -> Result<()> {
        // Deleting a large file is slow, and no answer waits for it. What a crash leaves goes at the next start.
        let (doom, doomed) = mpsc::channel::<PathBuf>();
        let deletions = self.deletions.clone();
        std::thread::spawn(move || {
            for path in doomed {
                drop(deletions.blocking_lock());
                let _ = std::fs::remove_file(path);
            }
        });
        loop {
            let mut state = self.state.lock();
            self.updated.wait_while(&mut state, |state| state.updates == *self.committed.borrow());
            let (updates, mut unsaved) = (state.updates, state.catalog.take_unsaved());
            unsaved.changes.extend(state.scheduler.take_changes());
            unsaved.changes.append(&mut state.members.unsaved);
            unsaved.changes.append(&mut state.tokens.unsaved);
            unsaved.changes.append(&mut state.expiry.unsaved);
            unsaved.changes.append(&mut state.audit.unsaved);
            unsaved.changes.append(&mut state.rollouts.unsaved);
            unsaved.changes.extend(state.history.take_changes());
            let confirmed = std::mem::take(&mut state.unconfirmed);
            drop(state);
            let (started, is_busy) = (Instant::now(), confirmed.len() > 1);

            self.wait_for_room(&unsaved.changes);
            let doomed_files = unsaved.commit(&self.files, &self.records)?;
            self.committed.send_replace(updates);
            doomed_files.into_iter().try_for_each(|file| doom.send(self.files.path(file)))?;
            self.read(|state| {
                // One that has been adopted again meanwhile must go on.
                let ended =
                    confirmed.into_iter().filter(|(worker, ticket)| !state.scheduler.holds_lease(*worker, *ticket));
                ended.for_each(|(worker, ticket)| state.sessions.send(worker, Order::Stop(worker, ticket)));
            });
            if is_busy {
                std::thread::sleep(COMMIT_INTERVAL.saturating_sub(started.elapsed()));
            }
        }
    }
}
