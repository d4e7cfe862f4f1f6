//! The scheduler's state, and the events that concern whole jobs.

use crate::job::{Job, Progress};
use crate::task::TaskState;
use crate::workers::Workers;
use crate::{BagRecords, NewJob, OpenBag, WorkerView};
use anyhow::Result;
use gleaner_core::{Block, BlockId, JobId, JobState, JobStatus, Lease, OutputUse, Ticket, WorkerId};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub struct Scheduler {
    pub(crate) settings: Settings,
    pub(crate) now: Moment,
    pub(crate) jobs: BTreeMap<JobId, Job>,
    pub(crate) last_job: JobId,
    pub(crate) workers: Workers,
    /// The running jobs that may have a task to give.
    pub(crate) runnable: BTreeSet<JobId>,
    /// The job that was last given a worker, so that jobs take turns.
    pub(crate) last_served: JobId,
    /// Jobs to store again, or to delete if they are gone.
    pub(crate) unsaved: BTreeSet<JobId>,
    pub(crate) effects: Vec<Effect>,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub open_bag: OpenBag,
    /// How long a silent worker keeps its tasks.
    pub lease: Duration,
    /// How many failed attempts of one task fail its job. Losing a worker does not count.
    pub failures_max: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// On a monotonic clock, which alone decides anything.
    pub uptime: Duration,
    /// Only ever shown to people.
    pub unix_ms: u64,
}

/// Something for the scheduler's driver to do.
#[derive(Debug)]
pub enum Effect {
    Run(WorkerId, Lease),
    Stop(WorkerId, Ticket),
    /// A job needs this block. A block may be held several times.
    Hold(BlockId),
    /// Undoes one `Hold`.
    Drop(BlockId),
    JobEnded(JobId),
}

impl Scheduler {
    pub fn new(settings: Settings, now: Moment) -> Self {
        Self {
            settings,
            now,
            jobs: BTreeMap::new(),
            last_job: JobId(0),
            workers: Workers::default(),
            runnable: BTreeSet::new(),
            last_served: JobId(0),
            unsaved: BTreeSet::new(),
            effects: Vec::new(),
        }
    }

    /// Fails if the bag does not fit the inputs.
    pub fn submit(&mut self, definition: NewJob) -> Result<JobId> {
        let bag = (self.settings.open_bag)(&definition.bag, &definition.inputs, &BagRecords::default())?;
        let id = JobId(self.last_job.0 + 1);
        self.last_job = id;
        self.effects.extend(definition.inputs.iter().map(|input| Effect::Hold(input.id)));
        let mut job = Job::new(id, definition, Progress::starting(self.now.unix_ms), bag);
        job.unsaved.definition = true;
        self.jobs.insert(id, job);
        self.review(id);
        Ok(id)
    }

    pub fn cancel(&mut self, job: JobId) {
        if self.is_running(job) {
            self.end(job, JobState::Cancelled, None);
        }
    }

    /// Removes every trace of the job, its result included.
    pub fn forget(&mut self, id: JobId) {
        self.cancel(id);
        let Some(mut job) = self.jobs.remove(&id) else { return };
        for (task, place) in job.held_outputs(|_, _| true) {
            job.drop_output(task, place, &mut self.effects);
        }
        self.unsaved.insert(id);
    }

    /// The store's copy is gone or damaged. This is rare, and looks at every job.
    pub fn block_lost(&mut self, block: BlockId) {
        for id in self.jobs.keys().copied().collect::<Vec<_>>() {
            match self.jobs.get_mut(&id).expect("just listed").lose_block(block, &mut self.effects) {
                Ok(()) => self.review(id),
                Err(cause) => self.end(id, JobState::Failed, Some(cause)),
            }
            for (worker, ticket) in self.jobs[&id].attempts_reading(block) {
                self.recall(worker, ticket);
            }
        }
    }

    pub fn count_traffic(&mut self, id: JobId, to_workers: u64, from_workers: u64) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.progress.bytes_to_workers += to_workers;
            job.progress.bytes_from_workers += from_workers;
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn jobs(&self) -> impl DoubleEndedIterator<Item = (JobId, &NewJob)> {
        self.jobs.iter().map(|(id, job)| (*id, &job.definition))
    }

    pub fn is_running(&self, job: JobId) -> bool {
        self.jobs.get(&job).is_some_and(Job::is_running)
    }

    pub fn definition(&self, job: JobId) -> Option<&NewJob> {
        Some(&self.jobs.get(&job)?.definition)
    }

    pub fn status(&self, job: JobId) -> Option<JobStatus> {
        let job = self.jobs.get(&job)?;
        let is_stuck = job.is_running() && job.leased == 0 && self.workers.willing() == 0;
        Some(job.status(self.now.unix_ms, is_stuck.then(|| "no worker is available".into())))
    }

    pub fn result_part(&self, job: JobId, part: u32) -> Option<&Block> {
        self.jobs.get(&job)?.result_part(part)
    }

    pub fn worker(&self, worker: WorkerId) -> Option<&WorkerView> {
        self.workers.get(worker)
    }

    /// Follows every change to a job.
    pub(crate) fn review(&mut self, id: JobId) {
        self.unsaved.insert(id);
        match &self.jobs[&id] {
            job if !job.is_running() => {}
            job if job.is_complete() => self.end(id, JobState::Finished, None),
            _ => drop(self.runnable.insert(id)),
        }
    }

    /// Stops the job's attempts and drops its blocks. A finished job keeps its result.
    pub(crate) fn end(&mut self, id: JobId, state: JobState, failure: Option<String>) {
        let job = self.jobs.get_mut(&id).expect("only a known job ends");
        if job.is_running() {
            self.effects.extend(job.definition.inputs.iter().map(|input| Effect::Drop(input.id)));
            job.progress.ended_unix_ms = Some(self.now.unix_ms);
        }
        (job.progress.state, job.progress.failure, job.leased) = (state, failure, 0);
        job.ready.clear();
        for (&task, entry) in &mut job.tasks {
            if let TaskState::Leased(worker, digest) = entry.state {
                entry.state = TaskState::Open;
                let ticket = Ticket { job: id, task, digest };
                self.workers.update(worker, |worker| worker.leases.remove(&ticket));
                self.effects.push(Effect::Stop(worker, ticket));
            }
        }
        let is_kept = |usage| state == JobState::Finished && matches!(usage, OutputUse::Result(_));
        for (task, place) in job.held_outputs(|_, usage| !is_kept(usage)) {
            job.drop_output(task, place, &mut self.effects);
        }
        self.runnable.remove(&id);
        self.unsaved.insert(id);
        self.effects.push(Effect::JobEnded(id));
    }
}
