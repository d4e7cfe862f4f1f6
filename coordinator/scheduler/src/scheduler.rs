//! The scheduler's state, and the events that concern whole jobs.

use crate::demand::Attention;
use crate::fairness::Accounts;
use crate::job::{Job, Progress};
use crate::keeping::Keeping;
use crate::workers::Workers;
use crate::{Bag, BagRecords, Message, NewJob, OpenBag};
use anyhow::{Result, ensure};
use gleaner_core::{BlockId, Failure, JobId, JobState, Lease, Ticket, WorkerId};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub struct Scheduler {
    pub(crate) settings: Settings,
    pub(crate) now: Moment,
    pub(crate) jobs: BTreeMap<JobId, Job>,
    pub(crate) last_job: JobId,
    pub(crate) last_planned: JobId,
    pub(crate) running: BTreeSet<JobId>,
    pub(crate) attention: Attention,
    pub(crate) workers: Workers,
    pub(crate) accounts: Accounts,
    pub(crate) keeping: Keeping,
    pub(crate) leases_given: u64,
    pub(crate) keeps_timelines: bool,
    /// Jobs to store again, or to delete if they are gone.
    pub(crate) unsaved: BTreeSet<JobId>,
    pub(crate) effects: Vec<Effect>,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub open_bag: OpenBag,
    /// How long a silent worker keeps its tasks.
    pub lease: Duration,
    /// How often workers may be unable to carry out a task before it is given up.
    pub errors_max: u32,
    pub blocks: BlockStore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockStore {
    /// None is ever lost, so little is kept of a task that has ended.
    InProcess,
    /// They outlive any worker, so a slow task may be given a second copy.
    Durable,
    /// They die with their workers, so a job stays open until [`Scheduler::delivered`].
    OnWorkers,
}

#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// On a monotonic clock, which alone decides anything.
    pub uptime: Duration,
    /// Only ever shown to people.
    pub unix_ms: u64,
}

impl Moment {
    pub fn unix_ms_after(self, time: Duration) -> u64 {
        self.unix_ms.saturating_add(time.as_millis().try_into().unwrap_or(u64::MAX))
    }
}

/// Something for the scheduler's driver to do.
#[derive(Debug)]
pub enum Effect {
    /// Boxed, since a restart makes millions of the others at once.
    Run(WorkerId, Box<Lease>),
    Stop(WorkerId, Ticket),
    /// A job needs this block. A block may be held several times.
    Hold(BlockId),
    /// Undoes one `Hold`.
    Drop(BlockId),
    JobEnded(JobId),
}

impl Scheduler {
    pub fn new(settings: Settings, now: Moment) -> Self {
        let (jobs, running, attention, workers, accounts, unsaved, effects) = Default::default();
        let (last_job, last_planned) = (JobId(0), JobId(0));
        Self {
            settings,
            now,
            jobs,
            last_job,
            last_planned,
            running,
            attention,
            workers,
            accounts,
            keeping: Keeping::default(),
            leases_given: 0,
            keeps_timelines: false,
            unsaved,
            effects,
        }
    }

    /// Fails if the bag does not fit the inputs.
    pub fn submit(&mut self, definition: NewJob) -> Result<JobId> {
        let bag = (self.settings.open_bag)(&definition.bag, &definition.inputs, &BagRecords::default())?;
        self.submit_opened(definition, bag)
    }

    /// For a driver that has opened the bag itself, with no records.
    pub fn submit_opened(&mut self, definition: NewJob, bag: Box<dyn Bag>) -> Result<JobId> {
        let id = JobId(self.last_job.0 + 1);
        let progress = Progress { holds_inputs: true, started_unix_ms: self.now.unix_ms, ..Progress::default() };
        let mut job = Job::new(id, definition, progress, bag, BagRecords::default());
        ensure!(job.kinds.iter().all(|kind| kind.needs.cores > 0), "a task needs at least one core");
        self.effects.extend(job.definition.inputs.iter().map(|input| Effect::Hold(input.id)));
        (self.last_job, job.unsaved_definition) = (id, true);
        job.timeline.set_clock(self.now, self.now.unix_ms);
        self.jobs.insert(id, job);
        self.start(id);
        self.review(id);
        Ok(id)
    }

    /// Passes the submitter's message to a running job's bag.
    pub fn tell(&mut self, id: JobId, message: Message) -> Result<()> {
        if let Some(job) = self.jobs.get_mut(&id).filter(|job| job.is_running()) {
            job.bag.tell(message, &mut job.records)?;
            self.review(id);
        }
        Ok(())
    }

    pub fn cancel(&mut self, job: JobId) {
        if self.is_running(job) {
            self.end(job, JobState::Cancelled, None);
        }
    }

    /// The store's copies are gone or damaged. This is rare, and looks at every job.
    pub fn blocks_lost(&mut self, blocks: &BTreeSet<BlockId>) {
        for id in self.jobs.keys().copied().collect::<Vec<_>>() {
            match self.jobs.get_mut(&id).expect("just listed").lose_blocks(blocks, &mut self.effects) {
                Ok(readers) => {
                    readers.iter().for_each(|reader| self.recall(reader.worker, reader.ticket, Failure::Interrupted));
                    self.review(id);
                }
                Err(cause) => self.end(id, JobState::Failed, Some(cause)),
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
}
