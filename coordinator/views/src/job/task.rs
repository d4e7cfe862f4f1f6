//! One task: what it runs, and how that went.

use super::{Draft, LogEnd, LogPlace, Stream, clipped};
use anyhow::Result;
use gleaner_core::{JobId, TaskId, WorkerId};
use gleaner_parameters::shell_line;
use gleaner_scheduler::bags::{Builtin, Launch};
use gleaner_scheduler::{Scheduler, Stage};
use serde::Serialize;
use utoipa::ToSchema;

const PARAMETERS_MAX: usize = 100;

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct TaskDetails {
    /// Counted from 1, as on the command line.
    pub number: u64,
    /// In a workflow, its transition.
    pub kind: Option<String>,
    /// Quoted as a POSIX shell would need. Null for a built-in task.
    pub command: Option<String>,
    /// The first 100.
    pub parameters: Vec<TaskParameter>,
    pub state: TaskState,
    /// Why it failed.
    pub cause: Option<String>,
    pub worker: Option<String>,
    /// While it runs, the time since its worker was given it.
    pub seconds: Option<f64>,
    pub exit_status: Option<i32>,
    pub attempts: u32,
    /// Null if there is none, or it was not kept. A workflow passes it on to later tasks.
    pub stdout: Option<LogEnd>,
    pub stderr: Option<LogEnd>,
    #[serde(skip)]
    logs: Vec<LogPlace>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct TaskParameter {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TaskState {
    #[default]
    Waiting,
    Running,
    Finished,
    Failed,
    Cancelled,
}

/// `None` if the job has no task of this number. It need not have been made yet.
pub fn task(
    scheduler: &Scheduler,
    job: JobId,
    number: u64,
    name: impl Fn(WorkerId) -> String,
) -> Option<Draft<TaskDetails>> {
    let id = TaskId(number.checked_sub(1)?);
    if scheduler.task_facts(job, id).is_none() && number > scheduler.status(job)?.tasks.total {
        return None;
    }
    Some(Draft { view: TaskDetails::begin(scheduler, job, id, name), bag: scheduler.definition(job)?.0.bag.clone() })
}

impl Draft<TaskDetails> {
    pub fn log(&self, stream: Stream) -> Option<LogPlace> {
        self.view.log(stream)
    }

    /// `read` gives `None` for a log that it does not have.
    pub fn finish(mut self, read: impl FnMut(LogPlace) -> Option<LogEnd>) -> Result<TaskDetails> {
        self.view.complete(&self.bag.decode()?, read);
        Ok(self.view)
    }
}

impl TaskDetails {
    pub(super) fn begin(scheduler: &Scheduler, job: JobId, task: TaskId, name: impl Fn(WorkerId) -> String) -> Self {
        let state = if scheduler.is_running(job) { TaskState::Waiting } else { TaskState::Cancelled };
        let mut view = Self { number: Launch::number(task), state, ..Self::default() };
        let Some(facts) = scheduler.task_facts(job, task) else { return view };
        view.kind = Some(facts.kind.to_owned()).filter(|kind| !kind.is_empty());
        view.command = command_line(facts.arguments);
        view.attempts = facts.attempts_made;
        let (pieces, attempt) = match facts.stage {
            Stage::Open => return view,
            Stage::Leased { worker, ticket, age } => {
                view.state = TaskState::Running;
                (view.worker, view.seconds) = (Some(name(worker)), Some(age.as_secs_f64()));
                ([None, None], Some((worker, ticket)))
            }
            Stage::Ended { worker, outcome, stdout, stderr } => {
                view.state = if outcome.failure.is_some() { TaskState::Failed } else { TaskState::Finished };
                (view.worker, view.cause) = (Some(name(worker)), outcome.failure.as_deref().map(clipped));
                view.seconds = (outcome.microseconds > 0).then(|| outcome.microseconds as f64 / 1e6);
                view.exit_status = outcome.exit_status;
                ([stdout, stderr], None)
            }
        };
        if facts.runs_program {
            let place = |(stream, piece)| LogPlace { task, stream, piece, attempt };
            view.logs = [Stream::Stdout, Stream::Stderr].into_iter().zip(pieces).map(place).collect();
        }
        view
    }

    pub(super) fn log(&self, stream: Stream) -> Option<LogPlace> {
        self.logs.iter().copied().find(|place| place.stream == stream)
    }

    pub(super) fn complete(&mut self, bag: &Builtin, mut read: impl FnMut(LogPlace) -> Option<LogEnd>) {
        let task = TaskId(self.number - 1);
        let row = bag.row(task);
        if let (None, Some(launch)) = (&self.command, bag.launch()) {
            self.command = command_line(&launch.arguments(task, &row));
        }
        let parameter =
            |(name, value): (String, String)| TaskParameter { name: clipped(&name), value: clipped(&value) };
        self.parameters = bag.columns().into_iter().zip(row).take(PARAMETERS_MAX).map(parameter).collect();
        for place in std::mem::take(&mut self.logs) {
            *if place.stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr } = read(place);
        }
    }
}

fn command_line(arguments: &[String]) -> Option<String> {
    (!arguments.is_empty()).then(|| clipped(&shell_line(arguments)))
}
