//! The report of an embedded or cluster run. Such a run drops each log once it is delivered, so their ends are kept here.

use super::file::both;
use super::{ReportFile, page};
use crate::planned::EndedTask;
use crate::programs::end_of_log;
use anyhow::{Context, Result};
use gleaner_core::{Data, JobId, Piece, TaskId, WorkerId};
use gleaner_scheduler::Scheduler;
use gleaner_views::job::{LogEnd, LogPlace, Stream};
use gleaner_views::report::{self, FAILED_PER_CAUSE_MAX, Snapshot, TASKS_MAX};
use std::collections::HashMap;

/// As many as the scheduler tells apart.
const CAUSES_MAX: usize = 100;

pub struct Recorder {
    file: ReportFile,
    /// The job's `-o`.
    output: Option<String>,
    /// Standard output and standard error.
    logs: HashMap<TaskId, [Option<LogEnd>; 2]>,
    failed_by_cause: HashMap<String, usize>,
    /// `None` if the job never began.
    page: Option<Result<String>>,
}

impl Recorder {
    pub(crate) fn new(file: ReportFile, output: Option<String>) -> Self {
        Self { file, output, logs: HashMap::new(), failed_by_cause: HashMap::new(), page: None }
    }

    /// Tasks come in the order of their numbers.
    pub fn note(&mut self, task: &EndedTask) {
        let is_a_first_failure = task.report.outcome.failure.as_ref().is_some_and(|cause| self.count_failure(cause));
        if is_a_first_failure || task.report.task.0 < TASKS_MAX as u64 {
            self.logs.insert(task.report.task, [&task.stdout, &task.stderr].map(end_of_log));
        }
    }

    /// For [`Self::close`], which may take too long for a lock. `error` is what has stopped the run, if anything has.
    pub fn snapshot(
        &self,
        (scheduler, job): (&Scheduler, JobId),
        error: Option<&anyhow::Error>,
        name: impl Fn(WorkerId) -> String,
    ) -> Option<Snapshot> {
        let mut snapshot = report::snapshot(scheduler, job, name)?;
        snapshot.status.output = self.output.clone();
        snapshot.status.reason = error.map(|error| format!("{error:#}")).or(snapshot.status.reason);
        Some(snapshot)
    }

    /// `open` finds a workflow's logs. Only a failed task's is still there: the others were printed.
    pub fn close(&mut self, snapshot: Option<Snapshot>, mut open: impl FnMut(Piece) -> Option<Data>) {
        let read = |LogPlace { task, stream, piece, .. }| match self.logs.get(&task) {
            Some([stdout, stderr]) => if stream == Stream::Stdout { stdout } else { stderr }.clone(),
            None => end_of_log(&open(piece.filter(|piece| piece.bytes > 0)?)?),
        };
        self.page = Some(snapshot.context("the job was not recorded").and_then(|snapshot| page(snapshot, read)));
    }

    /// Passes on the job's `outcome`.
    pub(crate) fn write_after<T>(recorder: Option<Self>, outcome: Result<T>) -> Result<T> {
        match recorder {
            Some(Self { file, page: Some(page), .. }) => both(outcome, file.write(page)),
            _ => outcome,
        }
    }

    /// Returns whether it is among the first of its cause.
    fn count_failure(&mut self, cause: &str) -> bool {
        if self.failed_by_cause.len() == CAUSES_MAX && !self.failed_by_cause.contains_key(cause) {
            return false;
        }
        let count = self.failed_by_cause.entry(cause.into()).or_default();
        *count += 1;
        *count <= FAILED_PER_CAUSE_MAX
    }
}
