//! Forgetting jobs: on request, and some time after their submitters have fetched them.

use crate::server::audit::{Action, Actor};
use crate::server::grid::{Grid, State};
use crate::server::requests::caller::Caller;
use crate::server::requests::jobs::{require_own, status};
use crate::server::storage::records::{Records, Table};
use anyhow::Result;
use gleaner_core::{JobId, JobState, JobStatus};
use gleaner_net::Refusal;
use gleaner_scheduler::{Change, Forgotten, Scheduler};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// So many blocks are let go under one hold of the lock.
const BLOCKS_PER_LOCK_MAX: usize = 2048;

pub struct Expiry {
    /// `None` if jobs are kept for ever.
    pub after: Option<Duration>,
    /// When each was last fetched whole, in Unix milliseconds.
    fetched: BTreeMap<JobId, u64>,
    pub unsaved: Vec<Change>,
}

impl Expiry {
    pub fn load(records: &Records, after: Option<Duration>) -> Result<Self> {
        Ok(Self { after, fetched: records.load(Table::Fetched)?.into_iter().collect(), unsaved: Vec::new() })
    }

    /// The job has a new result to come, or is gone.
    pub fn undo_fetch(&mut self, job: JobId) {
        self.unsaved.extend(self.fetched.remove(&job).map(|_| Table::Fetched.delete(&job)));
    }

    pub fn describe(&self, scheduler: &Scheduler, status: &mut JobStatus) {
        status.awaits_fetch = status.state != JobState::Running && self.unneeded_since(scheduler, status.id).is_none();
        status.expires_unix_ms = self.expires_unix_ms(scheduler, status.id);
    }

    fn expires_unix_ms(&self, scheduler: &Scheduler, job: JobId) -> Option<u64> {
        let after_ms = self.after?.as_millis().try_into().unwrap_or(u64::MAX);
        Some(self.unneeded_since(scheduler, job)?.saturating_add(after_ms))
    }

    fn unneeded_since(&self, scheduler: &Scheduler, job: JobId) -> Option<u64> {
        let fetched = self.fetched.get(&job).copied().filter(|_| !scheduler.is_running(job));
        fetched.or_else(|| scheduler.ended_empty_unix_ms(job))
    }
}

impl Caller {
    /// The seconds are those that came with the result. They differ from today's if the job has been retried since.
    pub fn note_fetched(&self, job: JobId, seconds: f64) -> Result<(), Refusal> {
        let now_unix_ms = self.grid.clock.now().unix_ms;
        self.grid.update(|state| {
            let now = status(state, &self.member, job)?;
            if now.state != JobState::Running && now.seconds == seconds && require_own(state, &self.member, job).is_ok()
            {
                state.expiry.fetched.insert(job, now_unix_ms);
                state.expiry.unsaved.push(Table::Fetched.put(&job, &now_unix_ms));
            }
            Ok(())
        })
    }
}

impl State {
    /// The job is gone at once. [`Grid::release`] then lets go of its blocks.
    pub fn forget(&mut self, job: JobId) -> Option<Forgotten> {
        self.note_departure(job);
        self.scheduler.detach(job)
    }
}

impl Grid {
    /// If the coordinator stops first, its next start finds that nothing holds the blocks.
    pub async fn release(self: Arc<Self>, job: Option<Forgotten>) {
        let blocks = tokio::task::block_in_place(|| job.map(Forgotten::into_blocks).unwrap_or_default());
        for slice in blocks.chunks(BLOCKS_PER_LOCK_MAX) {
            self.update(|state| slice.iter().for_each(|block| state.catalog.drop_hold(*block)));
            self.durable().await;
        }
    }

    pub(super) async fn expire_jobs(self: &Arc<Self>) {
        let now_unix_ms = self.clock.now().unix_ms;
        let is_due = |state: &State, job| {
            state.expiry.expires_unix_ms(&state.scheduler, job).is_some_and(|expiry| expiry <= now_unix_ms)
        };
        for job in Vec::from_iter(self.find_jobs(None, |state, job, _| is_due(state, job).then_some(job))) {
            let forgotten = self.update(|state| {
                let forgotten = is_due(state, job).then(|| state.forget(job))??;
                state.audit.record(&Actor::coordinator(self.clock.now()), Action::Expire, &format!("job {job}"), "");
                Some(forgotten)
            });
            self.clone().release(forgotten).await;
        }
    }
}
