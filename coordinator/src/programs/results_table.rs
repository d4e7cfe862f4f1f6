//! `results.csv`: a row for each of a job's tasks, whether or not it has ended.

use super::failures::full_cause;
use anyhow::Result;
use gleaner_core::units::MIB;
use gleaner_core::{Data, Encoded, TaskId, TaskReport, machine};
use gleaner_parameters::{ResultRow, ResultsTable};
use gleaner_scheduler::bags::{Builtin, Launch};
use std::io::Write;

pub const TABLE_NAME: &str = "results.csv";
/// An answer is looked for in this much of the end of what a task printed.
const ANSWER_BYTES_MAX: u64 = MIB;

pub struct TaskTable {
    pub bag: Builtin,
    /// Finished tasks that printed no answer to collect.
    pub without_answer: u64,
    rows: ResultsTable,
    /// The first task that has no row yet.
    next: TaskId,
    /// The states of the rows that are passed over.
    absent_state: &'static str,
}

impl TaskTable {
    /// `is_partial` if the job is still running.
    pub fn new(bag: &Encoded, is_partial: bool) -> Result<Self> {
        let bag: Builtin = bag.decode()?;
        let rows = ResultsTable::new(&bag.columns(), bag.dialect(), &machine::scratch_folder())?;
        let absent_state = if is_partial { "pending" } else { "cancelled" };
        Ok(Self { bag, without_answer: 0, rows, next: TaskId(0), absent_state })
    }

    /// Whether rows hold anything of what tasks printed.
    pub fn collects_answers(&self) -> bool {
        self.bag.launch().is_some_and(|launch| launch.collects_answers)
    }

    /// Tasks come in the order of their numbers.
    pub fn add(
        &mut self,
        TaskReport { task, outcome, worker, .. }: &TaskReport,
        stdout: &Data,
        stderr: &Data,
    ) -> Result<()> {
        self.pass_over(*task)?;
        let wants_answer = self.collects_answers() && outcome.failure.is_none();
        let answer = wants_answer.then(|| stdout.read(stdout.len().saturating_sub(ANSWER_BYTES_MAX)..stdout.len()));
        let answer = answer.transpose()?;
        let (cause, _) =
            outcome.failure.as_ref().map(|cause| full_cause(cause, stderr)).transpose()?.unwrap_or_default();
        let has_answer = self.rows.add(&ResultRow {
            id: Launch::number(*task),
            parameters: &self.bag.row(*task),
            state: if outcome.failure.is_some() { "failed" } else { "finished" },
            exit_status: outcome.exit_status,
            seconds: Some(outcome.microseconds as f64 / 1e6),
            worker,
            cause: &cause,
            stdout: answer.as_deref(),
        })?;
        self.without_answer += u64::from(!has_answer);
        self.next = TaskId(task.0 + 1);
        Ok(())
    }

    /// Adds the rows of the tasks before `end`, which have not ended.
    pub fn pass_over(&mut self, end: TaskId) -> Result<()> {
        for task in (self.next.0..end.0).map(TaskId) {
            self.rows.add(&ResultRow {
                id: Launch::number(task),
                parameters: &self.bag.row(task),
                state: self.absent_state,
                exit_status: None,
                seconds: None,
                worker: "",
                cause: "",
                stdout: None,
            })?;
        }
        self.next = self.next.max(end);
        Ok(())
    }

    pub fn write(self, out: &mut dyn Write) -> Result<()> {
        self.rows.write(out)
    }
}
