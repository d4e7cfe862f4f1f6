//! Second copies, for a job that has no more tasks to give.

use crate::job::Job;
use crate::matching::{Fit, Matcher};
use crate::task::Ready;
use crate::workers::Workers;
use gleaner_core::WorkerId;
use std::collections::BTreeSet;
use std::time::Duration;

/// A straggler has run for this many times as long as the job's other tasks, and for at least this long.
const STRAGGLER_FACTOR: u32 = 2;
const STRAGGLER_TIME_MIN: Duration = Duration::from_secs(5);

/// Why a job's oldest attempt may get a copy.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Occasion {
    /// It is far slower than the others were, so any idle worker races it.
    Straggler,
    /// The coordinator's idle cores race a built-in task as soon as they would have finished it.
    Race,
}

impl Job {
    pub fn straggles_at(&self) -> Option<Duration> {
        let &(started, ticket) = self.lone_attempts.first()?;
        let usual = *self.progress.task_times.get(&self.tasks[&ticket.task].task.kind)?;
        Some(started.saturating_add(STRAGGLER_TIME_MIN.max(usual.saturating_mul(STRAGGLER_FACTOR))))
    }

    pub fn occasion_for_copy(&self, has_home: bool, now: Duration) -> Option<Occasion> {
        if self.straggles_at()? <= now {
            return Some(Occasion::Straggler);
        }
        let (_, ticket) = self.lone_attempts.first()?;
        (has_home && !self.kind_of(ticket.task).needs.runs_programs).then_some(Occasion::Race)
    }

    pub fn second_copy(
        &mut self,
        workers: &Workers,
        reserved: &BTreeSet<WorkerId>,
        now: Duration,
    ) -> Option<(Ready, WorkerId)> {
        let occasion = self.occasion_for_copy(workers.own.is_some(), now).filter(|_| workers.has_free_core())?;
        let &(started, ticket) = self.lone_attempts.first()?;
        let entry = &self.tasks[&ticket.task];
        // Resolving a task hashes the names of all its pieces, so that comes last.
        if let Occasion::Race = occasion {
            let home = Matcher { job: self, kind: entry.task.kind, ready: None, workers }.home(reserved)?;
            let is_idle = home.view.free_cores() > 0 && entry.attempts.iter().all(|it| it.worker != home.id);
            if !is_idle || now - started <= home.time_for(self.input_bytes(ticket.task)) {
                return None;
            }
        }
        let ready = self.resolve(ticket.task);
        let (Fit::Starts, worker) = Matcher::of_task(self, &ready, workers).best(reserved)? else { return None };
        self.lone_attempts.pop_first();
        Some((ready, worker))
    }
}
