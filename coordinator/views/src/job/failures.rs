//! A job's failed tasks, grouped by cause.

use super::{Draft, LogEnd, LogPlace, Stream, TaskDetails, clipped, exception, missing_module};
use anyhow::Result;
use gleaner_core::{JobId, TaskId, WorkerId};
use gleaner_scheduler::bags::Launch;
use gleaner_scheduler::{Cause, Scheduler};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use utoipa::ToSchema;

const GROUPS_MAX: usize = 10;
const NUMBERS_MAX: usize = 20;
const WORKERS_MAX: usize = 5;
/// Shared among the causes, each of which is divided by what its first tasks have printed.
const LOGS_READ_MAX: usize = 1000;

/// A task that is being run again is left out.
#[derive(Debug, Serialize, ToSchema)]
pub struct Failures {
    /// The 10 commonest causes, commonest first.
    pub groups: Vec<FailureGroup>,
    /// How many tasks failed for any other, or came after those whose logs were read to divide their cause.
    pub with_other_causes: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FailureGroup {
    /// With the exception, if its tasks have ended in different ones.
    pub cause: String,
    pub count: u64,
    /// Of its first 20 tasks.
    pub numbers: Vec<u64>,
    /// The 5 on which most of them failed.
    pub workers: Vec<FailedOn>,
    pub worker_count: u64,
    pub first: TaskDetails,
    #[serde(skip)]
    sample: Vec<TaskDetails>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FailedOn {
    pub worker: String,
    pub count: u64,
}

pub fn failures(scheduler: &Scheduler, job: JobId, name: impl Fn(WorkerId) -> String) -> Option<Draft<Failures>> {
    let mut facts = scheduler.job_facts(job)?;
    facts.causes.sort_by_key(|(_, cause)| (Reverse(cause.tasks.len()), cause.tasks.first()));
    let rarer: usize = facts.causes.iter().skip(GROUPS_MAX).map(|(_, cause)| cause.tasks.len()).sum();
    let logs_each = LOGS_READ_MAX / facts.causes.len().clamp(1, GROUPS_MAX);
    let begin = |task: &TaskId| TaskDetails::begin(scheduler, job, *task, &name);
    let group = |&(text, cause): &(&str, &Cause)| {
        Some(FailureGroup {
            cause: clipped(text),
            count: cause.tasks.len() as u64,
            numbers: cause.tasks.iter().copied().take(NUMBERS_MAX).map(Launch::number).collect(),
            workers: worst_workers(&cause.workers, |worker| name(*worker)),
            worker_count: cause.workers.len() as u64,
            first: begin(cause.tasks.first()?),
            sample: cause.tasks.iter().take(logs_each).map(begin).collect(),
        })
    };
    let groups = facts.causes.iter().take(GROUPS_MAX).filter_map(group).collect();
    let view = Failures { groups, with_other_causes: facts.with_other_causes + rarer as u64 };
    Some(Draft { view, bag: facts.definition.bag.clone() })
}

impl Draft<Failures> {
    /// `read` gives `None` for a log that it does not have.
    pub fn finish(self, mut read: impl FnMut(LogPlace) -> Option<LogEnd>) -> Result<Failures> {
        let Failures { groups, with_other_causes } = self.view;
        let total = with_other_causes + groups.iter().map(|group| group.count).sum::<u64>();
        let mut groups = Vec::from_iter(groups.into_iter().flat_map(|group| group.divided(&mut read)));
        groups.sort_by_key(|group| (Reverse(group.count), group.first.number));
        groups.truncate(GROUPS_MAX);
        if !groups.is_empty() {
            let bag = self.bag.decode()?;
            groups.iter_mut().for_each(|group| group.first.complete(&bag, &mut read));
        }
        Ok(Failures { with_other_causes: total - groups.iter().map(|group| group.count).sum::<u64>(), groups })
    }
}

impl FailureGroup {
    /// It stays whole if its sample is all alike. Otherwise the tasks beyond the sample are in none of its parts.
    fn divided(mut self, mut read: impl FnMut(LogPlace) -> Option<LogEnd>) -> Vec<Self> {
        let mut parts = BTreeMap::<String, Vec<TaskDetails>>::new();
        for task in std::mem::take(&mut self.sample) {
            let Some(LogEnd { text, .. }) = task.log(Stream::Stderr).and_then(&mut read) else { continue };
            let cause = match (exception(&text), missing_module(&text)) {
                (Some(name), Some(module)) => format!("{}, {name}: {module}", self.cause),
                (Some(name), None) => format!("{}, {name}", self.cause),
                (None, _) => self.cause.clone(),
            };
            parts.entry(cause).or_default().push(task);
        }
        if parts.len() < 2 { vec![self] } else { parts.into_iter().map(Self::of).collect() }
    }

    fn of((cause, mut tasks): (String, Vec<TaskDetails>)) -> Self {
        let mut workers = BTreeMap::<String, u64>::new();
        tasks.iter().flat_map(|task| task.worker.clone()).for_each(|worker| *workers.entry(worker).or_default() += 1);
        Self {
            cause: clipped(&cause),
            count: tasks.len() as u64,
            numbers: tasks.iter().take(NUMBERS_MAX).map(|task| task.number).collect(),
            workers: worst_workers(&workers, String::clone),
            worker_count: workers.len() as u64,
            first: tasks.swap_remove(0),
            sample: Vec::new(),
        }
    }
}

fn worst_workers<Worker: Ord>(counts: &BTreeMap<Worker, u64>, name: impl Fn(&Worker) -> String) -> Vec<FailedOn> {
    let mut ranked: Vec<_> = counts.iter().map(|(worker, count)| (Reverse(*count), worker)).collect();
    if ranked.len() > WORKERS_MAX {
        ranked.select_nth_unstable(WORKERS_MAX);
        ranked.truncate(WORKERS_MAX);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(Reverse(count), worker)| FailedOn { worker: name(worker), count }).collect()
}
