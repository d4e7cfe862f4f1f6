//! What a job needs, how long it will take, and what can be done with it.

use gleaner_core::{JobId, JobState, JobStatus, MemberId, Needs};
use gleaner_scheduler::{JobFacts, Kind, Rate, Scheduler};
use serde::Serialize;
use std::time::Duration;
use utoipa::ToSchema;

/// A zip's index stays in memory until its end.
pub const ZIPPED_TASKS_MAX: u64 = 100_000;
const NEEDS_MAX: usize = 20;
const KINDS_NAMED_MAX: usize = 8;
/// A rate is out of date when no task has ended for this long, and for this many times a task's usual time.
const QUIET_MIN: Duration = Duration::from_secs(10);
const QUIET_TASK_TIMES: u32 = 3;

#[derive(Debug, Serialize, ToSchema)]
pub struct JobDetails {
    pub started_unix_ms: u64,
    /// One for each different set of needs, up to 20.
    pub needs: Vec<TaskNeeds>,
    pub priority: i32,
    /// Whether a result counts only when two workers agree on it.
    pub is_verified: bool,
    /// Whether the job may yet find more tasks than its total, or might have if it was cut short. `seconds_left` is then a lower bound.
    pub may_grow: bool,
    /// Tasks that still count as failed, but are being tried again.
    pub tasks_retrying: u64,
    /// The recent rate. Null unless tasks are running and have lately been ending.
    pub tasks_per_second: Option<f64>,
    /// Null whenever the recent rate does not tell.
    pub seconds_left: Option<f64>,
    pub download: Download,
    /// Whether each task has a row in `results.csv`.
    pub has_table: bool,
    /// Whether whoever asks may run its failed and unfinished tasks again.
    pub can_retry: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct TaskNeeds {
    /// In a workflow, the first 8 transitions that have these needs.
    pub kinds: Vec<String>,
    pub cores: u16,
    pub memory_bytes: Option<u64>,
    pub gpus: u16,
    pub labels: Vec<String>,
    /// Any one of them will do.
    pub platforms: Vec<String>,
}

/// What a download of the result would give now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Download {
    Nothing,
    /// The tasks that have ended.
    Partial,
    Whole,
    /// Only `gleaner job fetch` gets so many tasks.
    TooManyTasks,
}

/// A report has no `viewer`.
pub fn details(scheduler: &Scheduler, job: JobId, viewer: Option<MemberId>) -> Option<JobDetails> {
    let (status, facts) = (scheduler.status(job)?, scheduler.job_facts(job)?);
    let quiet_max = QUIET_MIN.max(facts.task_time * QUIET_TASK_TIMES);
    let rate = facts.rate.filter(|rate| status.tasks.running > 0 && rate.quiet <= quiet_max);
    Some(JobDetails {
        started_unix_ms: facts.started_unix_ms,
        needs: needs(scheduler.kinds(job)),
        priority: facts.definition.rules.priority,
        is_verified: facts.definition.rules.verify,
        may_grow: facts.may_grow,
        tasks_retrying: if status.state == JobState::Running { facts.failed_and_open } else { 0 },
        tasks_per_second: rate.map(|rate| rate.tasks_per_second),
        seconds_left: rate.and_then(|rate| seconds_left(&facts, rate, status.tasks.running)),
        download: Download::of(&status),
        has_table: status.result_parts.is_none(),
        can_retry: facts.can_retry && viewer == Some(facts.definition.submitter),
    })
}

impl Download {
    pub fn of(status: &JobStatus) -> Self {
        let (is_per_task, ended) = (status.result_parts.is_none(), status.tasks.finished + status.tasks.failed);
        match status.state {
            _ if is_per_task && ended > ZIPPED_TASKS_MAX => Self::TooManyTasks,
            JobState::Finished => Self::Whole,
            _ if !is_per_task || ended == 0 => Self::Nothing,
            JobState::Failed if ended == status.tasks.total => Self::Whole,
            _ => Self::Partial,
        }
    }
}

fn seconds_left(facts: &JobFacts, rate: Rate, running: u64) -> Option<f64> {
    // A bag that makes its tasks as workers ask for them knows of none beyond those.
    if facts.may_grow && facts.tasks_left <= running {
        return None;
    }
    // However few are left, they cannot share their work among idle workers.
    let from_latest_result = (facts.tasks_left as f64 / rate.tasks_per_second).max(facts.task_time.as_secs_f64());
    Some(from_latest_result - rate.quiet.as_secs_f64()).filter(|seconds| *seconds > 0.0)
}

fn needs(kinds: &[Kind]) -> Vec<TaskNeeds> {
    let mut distinct: Vec<(&Needs, Vec<String>)> = Vec::new();
    for Kind { name, needs, .. } in kinds {
        let named = (!name.is_empty()).then(|| name.clone());
        match distinct.iter().position(|(other, _)| asked(other) == asked(needs)) {
            Some(place) if distinct[place].1.len() < KINDS_NAMED_MAX => distinct[place].1.extend(named),
            None if distinct.len() < NEEDS_MAX => distinct.push((needs, named.into_iter().collect())),
            _ => {}
        }
    }
    let view = |(needs, kinds): (&Needs, Vec<String>)| TaskNeeds {
        kinds,
        cores: needs.cores,
        memory_bytes: needs.memory_bytes,
        gpus: needs.gpus,
        labels: needs.labels.iter().cloned().collect(),
        platforms: needs.platforms.clone(),
    };
    distinct.into_iter().map(view).collect()
}

/// The needs that are shown.
fn asked(needs: &Needs) -> impl PartialEq {
    (needs.cores, needs.memory_bytes, needs.gpus, &needs.labels, &needs.platforms)
}
