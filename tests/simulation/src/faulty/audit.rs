//! The promises, checked from outside the scheduler and the catalog.

use super::{Event, World};
use gleaner_catalog::{Catalog, StoredBlock};
use gleaner_core::{BlockId, JobId, JobState, Part, Sequence, TaskId, Ticket, WorkerId};
use gleaner_scheduler::{Effect, RECORD_PREFIX, Scheduler};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Default)]
pub struct Audit {
    /// Whether the coordinator may have changed since `current` was taken.
    pub is_stale: bool,
    pub current: Picture,
    /// What the latest commit stored. All that has been acknowledged is part of it.
    pub durable: Picture,
    /// As the scheduler's effects have it.
    pub holds: BTreeMap<BlockId, u32>,
    /// In this event. Their failed tasks may run again.
    pub retried: Vec<JobId>,
    /// Jobs that have seen a block lost. Their finished tasks may run again.
    remaking: BTreeSet<JobId>,
    /// Those that still stood after the last event, and those given since.
    leases: Vec<(WorkerId, Ticket)>,
}

pub type Picture = Rc<BTreeMap<JobId, JobPicture>>;

#[derive(Debug, PartialEq)]
pub struct JobPicture {
    state: JobState,
    results: BTreeMap<TaskId, Accepted>,
    /// What its submitter can fetch.
    blocks: BTreeSet<BlockId>,
}

#[derive(Debug, PartialEq)]
struct Accepted {
    /// Drawn at random for each run, so it tells two results apart even if their bytes are the same.
    microseconds: u64,
    has_failed: bool,
}

impl Audit {
    pub fn note(&mut self, effect: &Effect) {
        match effect {
            Effect::Run(worker, lease) => self.leases.push((*worker, lease.ticket)),
            Effect::Hold(block) => *self.holds.entry(*block).or_default() += 1,
            Effect::Drop(block) => match self.holds.get_mut(block) {
                None => panic!("block {block} was dropped more often than it was held"),
                Some(1) => drop(self.holds.remove(block)),
                Some(holds) => *holds -= 1,
            },
            Effect::Stop(..) | Effect::JobEnded(_) => {}
        }
    }

    fn picture(&self, scheduler: &Scheduler, id: JobId) -> JobPicture {
        let status = scheduler.status(id).expect("it was just listed");
        let (mut results, mut blocks) = (BTreeMap::new(), BTreeSet::new());
        for (_, report) in scheduler.reports(id, Sequence::SoFar, 0, |_| String::new()) {
            let (microseconds, has_failed) = (report.outcome.microseconds, report.outcome.failure.is_some());
            results.insert(report.task, Accepted { microseconds, has_failed });
            blocks.extend(report.outputs.iter().filter(|it| !it.section_bytes.is_empty()).map(|block| block.id));
        }
        for part in (0..status.result_parts.unwrap_or(0)).filter_map(|part| scheduler.result_part(id, part)) {
            blocks.extend(if let Part::Piece(piece) = part { Some(piece.block) } else { None });
        }
        if !self.remaking.contains(&id) {
            let successes = results.values().filter(|result| !result.has_failed).count() as u64;
            assert_eq!(status.tasks.finished, successes, "job {id} has not counted each result once");
        }
        JobPicture { state: status.state, results, blocks }
    }

    fn check_that_results_stand(&self, new: &Picture) {
        for (id, job) in new.iter().filter(|(id, _)| !self.remaking.contains(id)) {
            for (task, old) in self.current.get(id).into_iter().flat_map(|old| &old.results) {
                let stands = job.results.get(task) == Some(old) || (old.has_failed && self.retried.contains(id));
                assert!(stands, "the accepted result of task {task} of job {id} was replaced or lost");
            }
        }
    }
}

impl World<'_> {
    /// After every event.
    pub(super) fn check(&mut self) {
        let (Some(coordinator), true) = (&self.coordinator, std::mem::take(&mut self.audit.is_stale)) else { return };
        let (scheduler, audit) = (&coordinator.scheduler, &mut self.audit);
        let picture = Rc::new(scheduler.jobs().map(|(id, _)| (id, audit.picture(scheduler, id))).collect());
        audit.check_that_results_stand(&picture);
        (audit.current, audit.retried) = (picture, Vec::new());

        audit.leases.retain(|(worker, ticket)| scheduler.holds_lease(*worker, *ticket));
        for (_, Ticket { job, task, .. }) in &audit.leases {
            let JobPicture { state, results, .. } = &audit.current[job];
            assert!(
                *state == JobState::Running && !results.contains_key(task),
                "task {task} of job {job} runs for nothing"
            );
        }
        let results = BTreeSet::from_iter(audit.current.values().flat_map(|job| &job.blocks));
        assert!(results.iter().all(|block| audit.holds.contains_key(block)), "a result's block is not held");
        if audit.current.values().all(|job| job.state == JobState::Finished) {
            assert!(audit.holds.keys().eq(results), "a block is still held that is no job's result");
        }
        self.check_held_blocks();
    }

    pub(super) fn check_held_blocks(&self) {
        let (catalog, disk) = (&self.coordinator.as_ref().expect("it is up").catalog, self.disk.contents());
        for &block in self.audit.holds.keys() {
            let exists = catalog.get(block).is_some_and(|stored| disk.files.contains_key(&stored.file));
            assert!(exists, "block {block} is held, but missing");
        }
    }

    /// After every commit that nothing has overtaken.
    pub(super) fn check_files(&self) {
        if let Some(coordinator) = self.coordinator.as_ref().filter(|it| !it.is_unsaved) {
            let wanted = BTreeSet::from_iter(
                coordinator.catalog.files().union(&coordinator.arriving_files.iter().copied().collect()).copied(),
            );
            let found = BTreeSet::from_iter(self.disk.contents().files.keys().copied());
            assert_eq!(found, wanted, "the files on disk are not those of the catalog");
        }
    }

    pub(super) fn check_recovery(&mut self) {
        let (scheduler, audit) = (&self.coordinator.as_ref().expect("it is up").scheduler, &mut self.audit);
        let loaded = BTreeMap::from_iter(scheduler.jobs().map(|(id, _)| (id, audit.picture(scheduler, id))));
        assert!(loaded.keys().eq(audit.durable.keys()), "the jobs after a restart are not those that were stored");
        for (id, job) in &loaded {
            let stored = &audit.durable[id];
            let is_same = job == stored || (audit.remaking.contains(id) && job.state == stored.state);
            assert!(is_same, "job {id} was stored as {stored:?}, and came back as {job:?}");
        }
        (audit.current, audit.retried) = (loaded.into(), Vec::new());
        self.check_held_blocks();
        let catalog = &self.coordinator.as_ref().expect("it is up").catalog;
        for stored in self.audit.holds.keys().filter_map(|block| catalog.get(*block)) {
            assert!(
                self.disk.read(stored).is_some() || self.was_damaged(stored),
                "block {} was not durable",
                stored.block.id
            );
        }
    }

    pub(super) fn check_that_it_was_damaged(&mut self, stored: &StoredBlock) {
        assert!(self.was_damaged(stored), "block {} cannot be read, though nothing damaged it", stored.block.id);
        let scheduler = &self.coordinator.as_ref().expect("it is up").scheduler;
        self.audit.remaking.extend(scheduler.jobs().map(|(id, _)| id));
    }

    /// Once every job is forgotten and abandoned uploads have expired.
    pub(super) fn check_that_nothing_is_left(&mut self) {
        self.update(|it| it.catalog.expire_uploads(u64::MAX));
        while !self.coordinator().is_at_rest() {
            if let Some(event @ (Event::Commit | Event::DiskWorks)) = self.agenda.advance() {
                self.handle(event);
            }
        }
        assert!(Catalog::load(&self.disk).unwrap().files().is_empty(), "a block's record is left");
        let disk = self.disk.contents();
        assert!(disk.files.is_empty(), "a file is left");
        assert!(disk.records.0.len() <= 1, "more records are left than the last job's number");
        assert!(disk.records.0.keys().all(|key| key[0] == RECORD_PREFIX), "an upload's record is left");
    }

    fn was_damaged(&self, stored: &StoredBlock) -> bool {
        self.disk.contents().files.get(&stored.file).is_some_and(|file| file.is_damaged)
    }
}
