//! Judging how an attempt ended: accept its result, try again, or give the task up.

use crate::blame::Fate;
use crate::job::{Job, Opening};
use crate::matching::Matcher;
use crate::task::{Accepted, Output};
use crate::{BlockStore, Effect, Ended, Scheduler};
use gleaner_core::{
    AttemptState, Block, Encoded, Failure, Hash, JobId, JobState, Outcome, OutputUse, TaskId, Ticket, Work, WorkerId,
    encode,
};
use std::time::Duration;

const VOTES_MAX: usize = 3;
const STRIKES_MAX: u32 = 3;
/// A job whose first tasks all fail alike stops after this many.
const ALIKE_FAILURES_MAX: u32 = 20;

impl Scheduler {
    /// Returns whether the worker held the lease. Any other result is stale, and ignored.
    pub fn attempt_finished(
        &mut self,
        worker: WorkerId,
        ticket: Ticket,
        outputs: Vec<Block>,
        outcome: Outcome,
    ) -> bool {
        let ending = if outcome.failure.is_some() { AttemptState::Failed } else { AttemptState::Finished };
        let Some(attempt) = self.release(worker, ticket, ending) else { return false };
        self.measure_pace(&attempt);
        let job = self.jobs.get_mut(&ticket.job).expect("a lease has a job");
        let (kind, rules) = (job.tasks[&ticket.task].task.kind, job.kind_of(ticket.task));
        // A program's own time leaves out its wait in the worker's queue.
        let leased_for = self.now.uptime - attempt.started;
        let time = if rules.needs.runs_programs { Duration::from_micros(outcome.microseconds) } else { leased_for };
        self.accounts.charge(job.definition.submitter, attempt.share.cores, time.min(leased_for));
        let core_time = Duration::from_micros(outcome.microseconds).min(leased_for) * attempt.share.cores.into();
        self.accounts.note_computed(job.definition.submitter, core_time);
        self.workers.count_result(worker, core_time, outcome.failure.is_none());

        if outcome.failure.is_some() {
            let has_colleague = Matcher { job, kind, ready: None, workers: &self.workers }.able_workers() > 1;
            let retries = rules.retries.unwrap_or(has_colleague.into());
            let entry = job.task_mut(ticket.task);
            let has_twin = !entry.attempts.is_empty();
            let past = entry.setbacks();
            past.failed_on.push(worker);
            past.failures += 1;
            if past.failures <= retries || has_twin {
                self.try_again(ticket);
                return true;
            }
        } else {
            job.progress.task_times.entry(kind).and_modify(|mean| *mean = (*mean * 7 + time) / 8).or_insert(time);
            if job.definition.rules.verify && !self.is_confirmed(worker, ticket, &outputs) {
                return true;
            }
        }
        self.conclude(ticket.job, ticket.task, worker, outputs, outcome);
        true
    }

    pub fn attempt_failed(&mut self, worker: WorkerId, ticket: Ticket, failure: Failure) {
        let ending = match failure {
            Failure::Interrupted => AttemptState::HandedBack,
            Failure::WorkerLost => return self.attempt_lost(worker, ticket, Fate::Silent),
            Failure::Error(_) | Failure::Rejected(_) => AttemptState::Failed,
        };
        if self.release(worker, ticket, ending).is_none() {
            return;
        }
        let (job, errors_max) = (self.jobs.get_mut(&ticket.job).expect("a lease has a job"), self.settings.errors_max);
        let verdict = match &failure {
            Failure::WorkerLost | Failure::Interrupted => None,
            Failure::Error(cause) | Failure::Rejected(cause) => {
                let past = job.task_mut(ticket.task).setbacks();
                past.failed_on.push(worker);
                past.errors += 1;
                (past.errors >= errors_max).then(|| cause.clone())
            }
        };
        match verdict {
            Some(cause) => self.give_up(ticket, worker, cause),
            None => self.try_again(ticket),
        }
        if matches!(failure, Failure::Rejected(_)) {
            self.quarantine(worker, "it returned a wrong result");
        }
    }

    pub(crate) fn attempt_lost(&mut self, worker: WorkerId, ticket: Ticket, fate: Fate) {
        let Some(attempt) = self.release(worker, ticket, AttemptState::Lost) else { return };
        match self.blame_loss(&attempt, fate) {
            Some(cause) => self.give_up(ticket, worker, cause),
            None => self.try_again(ticket),
        }
    }

    /// Counts the result as a vote, and deals with the task unless an earlier vote agrees.
    fn is_confirmed(&mut self, worker: WorkerId, ticket: Ticket, outputs: &[Block]) -> bool {
        let entry = self.jobs.get_mut(&ticket.job).expect("a lease has a job").task_mut(ticket.task);
        let compared = outputs.iter().zip(&entry.task.outputs).filter(|(_, usage)| **usage != OutputUse::Log);
        let vote = Hash::of(&encode(&compared.map(|(block, _)| block.id).collect::<Vec<_>>()));
        let past = entry.setbacks();
        if past.votes.iter().any(|(_, other)| *other == vote) {
            past.failed_on.extend(past.votes.iter().filter(|(_, other)| *other != vote).map(|(voter, _)| *voter));
            return true;
        }
        past.votes.push((worker, vote));
        if past.votes.len() == VOTES_MAX {
            self.give_up(ticket, worker, format!("{VOTES_MAX} workers gave {VOTES_MAX} different results"));
        } else {
            self.requeue(ticket);
        }
        false
    }

    fn try_again(&mut self, ticket: Ticket) {
        self.jobs.get_mut(&ticket.job).expect("a lease has a job").progress.retried += 1;
        self.requeue(ticket);
    }

    fn requeue(&mut self, ticket: Ticket) {
        let job = self.jobs.get_mut(&ticket.job).expect("a lease has a job");
        if job.tasks[&ticket.task].attempts.is_empty() {
            let queued = job.queue_of(ticket.task).len();
            job.enqueue(ticket.task);
            // Later tasks, and whoever reads the result in order, are waiting for this one.
            let queue = job.queue_of(ticket.task);
            queue.bring_forward(queue.len() - queued);
        }
        self.review(ticket.job);
    }

    fn give_up(&mut self, ticket: Ticket, worker: WorkerId, cause: String) {
        let job = self.jobs.get_mut(&ticket.job).expect("a lease has a job");
        if job.has_result_per_task || job.bag.can_resume() {
            let outcome = Outcome { failure: Some(cause), ..Outcome::default() };
            return self.conclude(ticket.job, ticket.task, worker, Vec::new(), outcome);
        }
        job.progress.failed += 1;
        let verdict = format!("task {} failed {} times, the last with: {cause}", ticket.task, self.settings.errors_max);
        self.end(ticket.job, JobState::Failed, Some(verdict));
    }

    /// Makes this the task's one result.
    fn conclude(&mut self, id: JobId, task: TaskId, worker: WorkerId, outputs: Vec<Block>, outcome: Outcome) {
        for twin in self.jobs[&id].tasks[&task].attempts.clone() {
            self.release(twin.worker, twin.ticket, AttemptState::Outrun);
            self.measure_pace(&twin);
            self.effects.push(Effect::Stop(twin.worker, twin.ticket));
        }
        let (job, has_succeeded) = (self.jobs.get_mut(&id).expect("a lease has a job"), outcome.failure.is_none());
        let verdict = job.finish_task(task, worker, &outputs, outcome, &mut self.effects);
        job.note_result(task, self.now.uptime);
        let failed_on = job.task_mut(task).setbacks.take().filter(|_| has_succeeded).map(|past| past.failed_on);
        if self.settings.blocks == BlockStore::InProcess || job.bag.remakes_from_id() {
            let ended = &mut job.task_mut(task).task;
            (ended.work, ended.inputs) = (Work::Builtin(Encoded::default()), Vec::new());
        }
        match verdict {
            Ok(()) => self.review(id),
            Err(cause) => self.end(id, JobState::Failed, Some(cause)),
        }
        for suspect in
            std::collections::BTreeSet::from_iter(failed_on.into_iter().flatten().filter(|other| *other != worker))
        {
            self.workers.update(suspect, |suspect| suspect.strikes += 1);
            if self.workers.get(suspect).is_some_and(|suspect| suspect.strikes >= STRIKES_MAX) {
                self.quarantine(suspect, "it failed tasks that other workers finished");
            }
        }
    }
}

impl Job {
    /// An error is why the job must now fail.
    fn finish_task(
        &mut self,
        task: TaskId,
        worker: WorkerId,
        blocks: &[Block],
        mut outcome: Outcome,
        effects: &mut Vec<Effect>,
    ) -> Result<(), String> {
        let entry = &self.tasks[&task];
        let earlier = entry.result.as_ref().map(|result| (result.sequence, entry.has_failed()));
        // Other tasks, or the submitter's half-written output, have built on the first bytes.
        let mut first_outputs = entry.outputs.iter().zip(&entry.task.outputs).enumerate();
        let is_same = first_outputs
            .all(|(place, (first, usage))| *usage == OutputUse::Log || blocks.get(place) == Some(&first.block));
        let is_unread = |(first, block): (&Output, &Block)| {
            first.sections_used == 0 && first.block.section_bytes.len() == block.section_bytes.len()
        };
        let is_harmless = outcome.failure.is_none()
            && self.bag.ignores_content(&entry.task)
            && entry.outputs.iter().zip(blocks).filter(|pair| is_unread(*pair)).count() == entry.outputs.len();
        if !is_same && !is_harmless && !self.has_result_per_task {
            let name = &self.kind_of(task).name;
            let what = if name.is_empty() { format!("task {task}") } else { format!("a task of `{name}`") };
            let how = outcome.failure.map_or("gave different bytes".into(), |cause| format!("failed: {cause}"));
            return Err(format!("{what} ran again to replace a lost block that others had built on, and {how}"));
        }
        let (failure, answer) = (outcome.failure.clone(), outcome.answer.take());
        let sequence = earlier.map_or(self.ended_tasks.len() as u64, |(sequence, _)| sequence);
        let entry = self.task_mut(task);
        (entry.is_finished, entry.result) = (true, Some(Accepted { outcome: outcome.clone(), worker, sequence }));
        self.unfinished -= 1;
        self.settle_blocks(task, worker, blocks, effects);
        *self.count_of(failure.is_some()) += 1;
        match earlier {
            Some((_, had_failed)) => *self.count_of(had_failed) -= 1,
            None => {
                self.ended_tasks.push(task);
                let (description, outcome) = (&self.tasks[&task].task, &Outcome { answer, ..outcome });
                let ended = Ended { task, description, outputs: blocks, outcome };
                self.bag.accept(ended, &mut self.records).map_err(|error| format!("{error:#}"))?;
            }
        }

        self.progress.opening = match (std::mem::take(&mut self.progress.opening), failure) {
            (Opening::Unknown, Some(cause)) => Opening::FailedAlike(cause, 1),
            (Opening::FailedAlike(first, count), Some(cause)) if first == cause => {
                Opening::FailedAlike(first, count + 1)
            }
            _ => Opening::Mixed,
        };
        match &self.progress.opening {
            Opening::FailedAlike(cause, ALIKE_FAILURES_MAX) if !self.is_complete() => Err(format!(
                "it was stopped early, because its first {ALIKE_FAILURES_MAX} tasks all failed alike: {cause}"
            )),
            _ => Ok(()),
        }
    }

    fn count_of(&mut self, failed: bool) -> &mut u64 {
        if failed { &mut self.progress.failed } else { &mut self.progress.finished }
    }
}
