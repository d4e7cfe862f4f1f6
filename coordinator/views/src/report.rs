//! All that a job's page asks the API for, so that the page can be written to a file.

use crate::graph::{self, JobGraph};
use crate::job::{Draft, Failures, JobDetails, LogEnd, LogPlace, TaskDetails, details, failures, several_tasks};
use crate::timeline::{self, Timeline};
use anyhow::Result;
use gleaner_core::{JobId, JobStatus, Sequence, TaskId, WorkerId};
use gleaner_scheduler::Scheduler;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A report describes this many of the first failed tasks of each cause, commonest causes first.
pub const FAILED_PER_CAUSE_MAX: usize = 30;
/// Then it describes the job's first tasks, up to this many in all.
pub const TASKS_MAX: usize = 500;

/// Quick to take under the scheduler's lock, and finished outside it.
pub struct Snapshot {
    pub status: JobStatus,
    details: JobDetails,
    failures: Draft<Failures>,
    tasks: Draft<Vec<TaskDetails>>,
    timeline: timeline::Snapshot,
    graph: graph::Snapshot,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Status(Box<JobStatus>),
    Details(JobDetails),
    Failures(Failures),
    Task(Box<TaskDetails>),
    Timeline(Box<Timeline>),
    Graph(JobGraph),
}

/// `None` if there is no such job, or if the scheduler keeps no timelines.
pub fn snapshot(scheduler: &Scheduler, job: JobId, name: impl Fn(WorkerId) -> String) -> Option<Snapshot> {
    let graph = graph::snapshot(scheduler, job);
    Some(Snapshot {
        status: scheduler.status(job)?,
        details: details(scheduler, job, None)?,
        failures: failures(scheduler, job, &name)?,
        tasks: several_tasks(scheduler, job, chosen_tasks(scheduler, job, &graph)?, &name)?,
        timeline: timeline::snapshot(scheduler, job, &name)?,
        graph,
    })
}

impl Snapshot {
    /// Maps each path to its answer. `read` gives `None` for a log that it does not have.
    pub fn answers(self, mut read: impl FnMut(LogPlace) -> Option<LogEnd>) -> Result<impl Serialize> {
        let root = format!("/api/jobs/{}", self.status.id);
        let mut answers = BTreeMap::from([
            (root.clone(), Answer::Status(self.status.into())),
            (format!("{root}/details"), Answer::Details(self.details)),
            (format!("{root}/failures"), Answer::Failures(self.failures.finish(&mut read)?)),
            (format!("{root}/timeline"), Answer::Timeline(self.timeline.for_report().into())),
            (format!("{root}/graph"), Answer::Graph(self.graph.graph())),
        ]);
        for task in self.tasks.finish(read)? {
            answers.insert(format!("{root}/tasks/{}", task.number), Answer::Task(task.into()));
        }
        Ok(answers)
    }
}

fn chosen_tasks(scheduler: &Scheduler, job: JobId, graph: &graph::Snapshot) -> Option<BTreeSet<TaskId>> {
    let mut causes = scheduler.job_facts(job)?.causes;
    causes.sort_by_key(|(_, cause)| (Reverse(cause.tasks.len()), cause.tasks.first()));
    let failed = causes.iter().flat_map(|(_, cause)| cause.tasks.iter().copied().take(FAILED_PER_CAUSE_MAX));
    let first = (0..TASKS_MAX as u64).map(TaskId).filter(|task| scheduler.task_facts(job, *task).is_some());
    // A tournament's numbers have gaps.
    let ended = scheduler.reports(job, Sequence::SoFar, 0, |_| String::new()).map(|(_, report)| report.task);
    let mut chosen = BTreeSet::new();
    let mut candidates = failed.chain(graph.tasks()).chain(first).chain(ended);
    while chosen.len() < TASKS_MAX
        && let Some(task) = candidates.next()
    {
        chosen.insert(task);
    }
    Some(chosen)
}
