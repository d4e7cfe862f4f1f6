//! A job's failed tasks, indexed by cause. It is never stored, but made again from their records.

use crate::task::Accepted;
use gleaner_core::{TaskId, WorkerId};
use std::collections::{BTreeMap, BTreeSet};

/// A cause may quote a task's own parameters, so that no two are alike.
const CAUSES_MAX: usize = 100;

#[derive(Default)]
pub(crate) struct Causes {
    named: BTreeMap<String, Cause>,
    unnamed: BTreeSet<TaskId>,
}

#[derive(Default)]
pub struct Cause {
    pub tasks: BTreeSet<TaskId>,
    /// How many of them ended on each.
    pub workers: BTreeMap<WorkerId, u64>,
}

impl Causes {
    pub fn add(&mut self, task: TaskId, result: &Accepted) {
        let Some(text) = &result.outcome.failure else { return };
        if self.named.len() == CAUSES_MAX && !self.named.contains_key(text) {
            self.unnamed.insert(task);
            return;
        }
        let cause = self.named.entry(text.clone()).or_default();
        *cause.workers.entry(result.worker).or_default() += u64::from(cause.tasks.insert(task));
    }

    pub fn remove(&mut self, task: TaskId, result: &Accepted) {
        let Some(text) = &result.outcome.failure else { return };
        self.unnamed.remove(&task);
        let Some(cause) = self.named.get_mut(text).filter(|cause| cause.tasks.contains(&task)) else { return };
        cause.tasks.remove(&task);
        match cause.workers.get_mut(&result.worker) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(cause.workers.remove(&result.worker)),
        }
        if cause.tasks.is_empty() {
            self.named.remove(text);
        }
    }

    pub fn named(&self) -> impl Iterator<Item = (&str, &Cause)> {
        self.named.iter().map(|(text, cause)| (text.as_str(), cause))
    }

    pub fn total(&self) -> u64 {
        self.named.values().map(|cause| cause.tasks.len() as u64).sum::<u64>() + self.unnamed()
    }

    pub fn unnamed(&self) -> u64 {
        self.unnamed.len() as u64
    }
}
