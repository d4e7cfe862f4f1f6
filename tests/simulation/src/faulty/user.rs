//! A submitter, who uploads, submits, retries or starts afresh until their job has given the right output.

use super::disk::describe;
use super::jobs::{Expected, Job};
use super::{Event, Workshop, World};
use fastrand::Rng;
use gleaner_core::{JobId, JobState, JobStatus, MemberId, Part, Sequence, TaskReport};
use gleaner_scheduler::NewJob;
use std::rc::Rc;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(8);

pub struct User {
    pub job: Rc<Job>,
    pub has_result: bool,
}

impl User {
    pub fn new(random: &mut Rng, workshop: &mut Workshop) -> Self {
        Self { job: Job::draw(random, workshop).into(), has_result: false }
    }
}

impl World<'_> {
    pub(super) fn visit(&mut self, user: usize) {
        // While faults go on, there is always a job for the next to strike.
        let calm = if self.storm.is_over() { PATIENCE } else { self.storm.next_fault.saturating_sub(self.agenda.now) };
        let is_wanted = !self.users[user].has_result || (!self.storm.is_over() && calm < 6 * self.pace);
        let mut pause = (calm / 2).max(4 * self.pace).min(PATIENCE);
        if let Some(coordinator) = &self.coordinator {
            let own = coordinator.scheduler.jobs().find(|(_, job)| job.submitter == MemberId(user as u64));
            match own.and_then(|(job, _)| coordinator.scheduler.status(job)) {
                None if !is_wanted => {}
                None => {
                    self.submit(user);
                    pause = self.pace;
                }
                Some(status) if status.state == JobState::Running => {}
                Some(status) => self.collect(user, status),
            }
        }
        let pause = pause / 4 + self.time_up_to(pause);
        self.agenda.after(pause, Event::Visit(user));
    }

    /// Either uploads what is missing, or submits.
    fn submit(&mut self, user: usize) {
        let (job, member, now_unix_ms) = (self.users[user].job.clone(), MemberId(user as u64), self.unix_ms());
        let inputs = Vec::from_iter(job.inputs.iter().map(describe));
        let catalog = &self.coordinator().catalog;
        let missing = job.inputs.iter().zip(&inputs).filter(|(_, block)| catalog.uploaded(member, block.id).is_none());
        let missing = Vec::from_iter(missing.map(|(sections, _)| sections.clone()));
        if !missing.is_empty() {
            for stored in self.disk.receive(&missing).unwrap_or_default() {
                self.trace(|| format!("  uploads {} to file {}", stored.block.id, stored.file));
                self.update(|it| {
                    it.catalog.note_upload(member, stored.block.id, now_unix_ms);
                    it.catalog.add(stored);
                });
            }
            return;
        }
        let (key, name, submitter_name, output) = Default::default();
        let (bag, rules) = (job.bag.clone(), job.rules.clone());
        let status = self.update(|it| {
            let new =
                NewJob { key, name, submitter: member, submitter_name, bag, inputs: inputs.clone(), rules, output };
            let id = it.scheduler.submit(new).unwrap();
            inputs.iter().for_each(|block| it.catalog.end_upload(member, block.id));
            it.scheduler.status(id).unwrap()
        });
        self.trace(|| format!("  submits job {}, {}, {:?}", status.id, status.plan, job.rules));
    }

    fn collect(&mut self, user: usize, status: JobStatus) {
        let (id, job) = (status.id, self.users[user].job.clone());
        self.trace(|| format!("  job {id} is {}: {:?}", status.state, status.reason));
        let reports = self.coordinator().scheduler.reports(id, Sequence::SoFar, 0, |_| String::new());
        let reports = Vec::from_iter(reports.map(|(_, report)| report));
        if self.check_outputs(&job.expected, &status, &reports).is_none() {
            return;
        }
        match status.state {
            JobState::Finished => self.users[user].has_result = true,
            JobState::Failed => self.check_failure(&status, &reports),
            _ => assert!(self.storm.has_cancelled, "nobody cancelled job {id}"),
        }
        if status.state != JobState::Finished && !self.one_in(4) && self.retry(id, &job) {
            return;
        }
        if self.storm.is_over() || self.random.bool() {
            self.trace(|| format!("  forgets job {id}"));
            self.update(|it| it.scheduler.forget(id));
        }
    }

    fn retry(&mut self, id: JobId, job: &Job) -> bool {
        let outcome = self.update(|it| it.scheduler.retry(id, Default::default(), job.bag.clone(), Vec::new()));
        self.trace(|| format!("  retries job {id}: {outcome:?}"));
        self.audit.retried.extend(outcome.is_ok().then_some(id));
        outcome.is_ok()
    }

    /// `None` if a block turned out to be damaged, which has changed the job.
    fn check_outputs(&mut self, expected: &Expected, status: &JobStatus, reports: &[TaskReport]) -> Option<()> {
        let (id, is_finished) = (status.id, status.state == JobState::Finished);
        if let Expected::PerTask(printed) = expected {
            let successes = Vec::from_iter(reports.iter().filter(|report| report.outcome.failure.is_none()));
            assert!(!is_finished || successes.len() == printed.len(), "job {id} finished without some task's output");
            for TaskReport { task, outputs, .. } in successes {
                let stdout = self.read_block(outputs[0].id)?.remove(0);
                assert!(stdout == printed[task.0 as usize], "task {task} of job {id} has a wrong output");
                self.read_block(outputs[1].id)?;
            }
        }
        if is_finished {
            let mut parts = Vec::new();
            for part in 0..status.result_parts.unwrap_or(0) {
                match self.coordinator().scheduler.result_part(id, part) {
                    Some(Part::Bytes(bytes)) => parts.extend(bytes),
                    Some(Part::Piece(piece)) => parts.extend(&self.read_block(piece.block)?[piece.section as usize]),
                    None => panic!("job {id} finished without part {part} of its output"),
                }
            }
            assert!(expected.is_met_by(&parts), "job {id} has a wrong output");
        }
        Some(())
    }

    fn check_failure(&self, status: &JobStatus, reports: &[TaskReport]) {
        let reason = status.reason.as_ref().expect("a failure has a reason");
        let mut causes = Vec::from_iter(reports.iter().filter_map(|report| report.outcome.failure.as_ref()));
        if !reason.ends_with("tasks failed") || causes.is_empty() {
            causes.push(reason);
        }
        for cause in causes {
            assert!(self.storm.explains(cause), "job {} failed, though no fault explains it: {cause}", status.id);
        }
    }

    pub(super) fn unix_ms(&self) -> u64 {
        self.agenda.moment(Duration::ZERO).unix_ms
    }
}
