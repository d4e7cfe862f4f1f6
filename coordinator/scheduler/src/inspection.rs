//! What people ask about one job. No answer costs a scan of its tasks.

mod causes;
mod pace;

use crate::job::Job;
use crate::{NewJob, Scheduler};
pub use causes::Cause;
pub(crate) use causes::Causes;
use gleaner_core::{JobId, JobState, Outcome, OutputUse, Piece, TaskId, Ticket, WorkerId};
pub(crate) use pace::Pace;
pub use pace::Rate;
use std::time::Duration;

pub struct JobFacts<'a> {
    pub definition: &'a NewJob,
    pub started_unix_ms: u64,
    /// Those that are known of and have yet to end, whether or not they have been made.
    pub tasks_left: u64,
    /// Those that count as failed, but have been reopened by a retry.
    pub failed_and_open: u64,
    /// Whether the bag may find that it has more tasks than it has said.
    pub may_grow: bool,
    pub can_retry: bool,
    /// `None` until a task has ended since the job or the coordinator last started.
    pub rate: Option<Rate>,
    /// What a task of its slowest kind usually takes.
    pub task_time: Duration,
    /// The failed tasks, by cause.
    pub causes: Vec<(&'a str, &'a Cause)>,
    /// Those whose causes were too many to be told apart.
    pub with_other_causes: u64,
}

/// A task that has been made.
pub struct TaskFacts<'a> {
    pub kind: &'a str,
    /// Empty for a built-in task, and for any that has ended in an embedded run.
    pub arguments: &'a [String],
    pub runs_program: bool,
    pub attempts_made: u32,
    pub stage: Stage<'a>,
}

pub enum Stage<'a> {
    Open,
    /// Of its oldest attempt.
    Leased {
        worker: WorkerId,
        ticket: Ticket,
        age: Duration,
    },
    /// A piece is `None` unless it is kept for its own sake.
    Ended {
        worker: WorkerId,
        outcome: &'a Outcome,
        stdout: Option<Piece>,
        stderr: Option<Piece>,
    },
}

impl Scheduler {
    pub fn job_facts(&self, job: JobId) -> Option<JobFacts<'_>> {
        let job = self.jobs.get(&job)?;
        Some(JobFacts {
            definition: &job.definition,
            started_unix_ms: job.progress.started_unix_ms,
            tasks_left: job.bag.outline().tasks.saturating_sub(job.tasks.len() as u64 - job.unfinished),
            failed_and_open: job.progress.failed.saturating_sub(job.causes.total()),
            may_grow: job.progress.ended.as_ref().is_none_or(|end| end.state != JobState::Finished)
                && (job.bag.expects_message() || job.bag.can_resume()),
            can_retry: job.can_retry(),
            rate: job.pace.recent(self.now.uptime, job.attempts),
            task_time: job.progress.task_times.values().copied().max().unwrap_or_default(),
            causes: job.causes.named().collect(),
            with_other_causes: job.causes.unnamed(),
        })
    }

    pub fn task_facts(&self, job: JobId, task: TaskId) -> Option<TaskFacts<'_>> {
        let job = self.jobs.get(&job)?;
        let entry = job.tasks.get(&task)?;
        let piece = |wanted: OutputUse| {
            let (output, _) = entry.outputs.iter().zip(&entry.task.outputs).find(|(_, usage)| **usage == wanted)?;
            output.block.piece(0).filter(|_| output.held)
        };
        let stage = match (&entry.result, entry.attempts.first()) {
            (Some(result), _) if entry.is_finished => Stage::Ended {
                worker: result.worker,
                outcome: &result.outcome,
                stdout: piece(OutputUse::Kept),
                stderr: piece(OutputUse::Log),
            },
            (_, Some(attempt)) => Stage::Leased {
                worker: attempt.worker,
                ticket: attempt.ticket,
                age: self.now.uptime.saturating_sub(attempt.started),
            },
            _ => Stage::Open,
        };
        let kind = job.kind_of(task);
        Some(TaskFacts {
            kind: &kind.name,
            arguments: entry.task.work.program().map_or(&[], |program| &program.arguments),
            runs_program: kind.needs.runs_programs,
            attempts_made: entry.attempts_made,
            stage,
        })
    }
}

impl Job {
    fn can_retry(&self) -> bool {
        let can_remake = match self.tasks.first_key_value() {
            Some((task, entry)) => self.bag.remake(*task, &entry.task).is_some(),
            None => !self.bag.expects_message(),
        };
        !self.is_running() && self.progress.holds_inputs && can_remake
    }

    /// Follows each result.
    pub(crate) fn note_result(&mut self, task: TaskId, now: Duration) {
        if let Some(result) = self.tasks[&task].result.as_ref().filter(|_| self.tasks[&task].is_finished) {
            self.pace.note(now, Duration::from_micros(result.outcome.microseconds));
            self.causes.add(task, result);
        }
    }

    /// For a job that has been loaded. A workflow that was resumed no longer counts its earlier failures.
    pub(crate) fn index_failures(&mut self) {
        let latest_first = self.ended_tasks.iter().rev().map(|task| (*task, &self.tasks[task]));
        let failed = latest_first.filter(|(_, entry)| entry.is_finished && entry.has_failed());
        for (task, entry) in failed.take(self.progress.failed as usize) {
            entry.result.iter().for_each(|result| self.causes.add(task, result));
        }
    }
}
