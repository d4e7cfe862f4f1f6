//! A job's failed tasks, grouped by cause.

use super::{Draft, LogEnd, LogPlace, TaskDetails, clipped};
use anyhow::Result;
use gleaner_core::{JobId, WorkerId};
use gleaner_scheduler::bags::Launch;
use gleaner_scheduler::{Cause, Scheduler};
use serde::Serialize;
use std::cmp::Reverse;
use utoipa::ToSchema;

const GROUPS_MAX: usize = 10;
const NUMBERS_MAX: usize = 20;
const WORKERS_MAX: usize = 5;

/// A task that is being run again is left out.
#[derive(Debug, Serialize, ToSchema)]
pub struct Failures {
    /// The 10 commonest causes, commonest first.
    pub groups: Vec<FailureGroup>,
    /// How many tasks failed for any other.
    pub with_other_causes: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FailureGroup {
    pub cause: String,
    pub count: u64,
    /// Of its first 20 tasks.
    pub numbers: Vec<u64>,
    /// The 5 on which most of them failed.
    pub workers: Vec<FailedOn>,
    pub worker_count: u64,
    pub first: TaskDetails,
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
    let group = |&(text, cause): &(&str, &Cause)| {
        Some(FailureGroup {
            cause: clipped(text),
            count: cause.tasks.len() as u64,
            numbers: cause.tasks.iter().copied().take(NUMBERS_MAX).map(Launch::number).collect(),
            workers: worst_workers(cause).map(|(count, worker)| FailedOn { worker: name(worker), count }).collect(),
            worker_count: cause.workers.len() as u64,
            first: TaskDetails::begin(scheduler, job, *cause.tasks.first()?, &name),
        })
    };
    let groups = facts.causes.iter().take(GROUPS_MAX).filter_map(group).collect();
    let view = Failures { groups, with_other_causes: facts.with_other_causes + rarer as u64 };
    Some(Draft { view, bag: facts.definition.bag.clone() })
}

impl Draft<Failures> {
    /// `read` is asked for the logs of each group's lowest-numbered task, and gives `None` for one that it does not have.
    pub fn finish(mut self, mut read: impl FnMut(LogPlace) -> Option<LogEnd>) -> Result<Failures> {
        if !self.view.groups.is_empty() {
            let bag = self.bag.decode()?;
            self.view.groups.iter_mut().for_each(|group| group.first.complete(&bag, &mut read));
        }
        Ok(self.view)
    }
}

fn worst_workers(cause: &Cause) -> impl Iterator<Item = (u64, WorkerId)> {
    let mut ranked: Vec<_> = cause.workers.iter().map(|(worker, count)| (Reverse(*count), *worker)).collect();
    if ranked.len() > WORKERS_MAX {
        ranked.select_nth_unstable(WORKERS_MAX);
        ranked.truncate(WORKERS_MAX);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(Reverse(count), worker)| (count, worker))
}
