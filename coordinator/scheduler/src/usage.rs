//! What a driver needs to keep a history of the grid without scanning the workers.

use crate::Scheduler;
use gleaner_core::{JobId, MemberId, WorkerId};
use std::collections::BTreeMap;
use std::time::Duration;

impl Scheduler {
    pub fn running_jobs(&self) -> impl ExactSizeIterator<Item = JobId> {
        self.running.iter().copied()
    }

    /// How many of a running job's tasks are leased, and how many are still to be.
    pub fn tasks_running_and_waiting(&self, job: JobId) -> (u64, u64) {
        let job = &self.jobs[&job];
        (job.attempts, job.tasks_left().saturating_sub(job.attempts))
    }

    /// Cores times the time for which each user's attempts have computed since the last call.
    pub fn take_core_times(&mut self) -> BTreeMap<MemberId, Duration> {
        self.accounts.take_core_times()
    }

    /// Of the workers that may have changed since they were last given, the one that has waited longest.
    pub fn take_changed_worker(&mut self) -> Option<WorkerId> {
        self.workers.take_changed()
    }
}
