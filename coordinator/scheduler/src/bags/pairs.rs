//! `gleaner pairs`: one task for every pair of files.
//!
//! The pairs lie along a path on which any stretch touches few files. Each worker walks a stretch of its own,
//! and one that has none takes the far half of the longest. So among W workers a file moves about √W times.

use super::{Launch, Shipment, counted};
use crate::{Bag, BagRecords, Outline, Task, Wanted};
use anyhow::{Result, ensure};
use gleaner_core::{Block, Stdin, TaskId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Tasks are numbered in the order (0, 1), (0, 2), ..., (1, 2), ...
#[derive(Clone, Serialize, Deserialize)]
pub struct Pairs {
    pub launch: Launch,
    /// Each with the name that tasks are given.
    pub files: Vec<Shipment>,
    /// Only this many of the pairs are run.
    pub tasks: u64,
}

struct PairsBag {
    plan: Pairs,
    /// What is left of each worker's stretch, stored under its id.
    stretches: BTreeMap<u64, Range<u64>>,
    by_length: BTreeSet<(u64, u64)>,
}

/// Owns the whole path at first. Its record always exists once a task has been made.
const NOBODY: u64 = u64::MAX;

impl Pairs {
    pub const COLUMNS: [&str; 2] = ["a", "b"];
    pub const FILES_MAX: usize = 20_000;

    pub fn count(files: usize) -> u64 {
        (files * files.saturating_sub(1) / 2) as u64
    }

    pub fn row(&self, task: TaskId) -> Vec<String> {
        pair(task, self.files.len()).map(|file| self.files[file].names.first().cloned().unwrap_or_default()).into()
    }

    pub(super) fn open(self, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
        self.launch.check(&self.files, inputs)?;
        ensure!(self.files.len() <= Self::FILES_MAX && self.tasks <= Self::count(self.files.len()), "too many pairs");
        let whole = 0..self.tasks;
        let mut bag = PairsBag { plan: self, stretches: BTreeMap::new(), by_length: BTreeSet::new() };
        bag.set(NOBODY, whole);
        for key in records.keys() {
            bag.set(key, records.get(key)?.unwrap_or_default());
        }
        Ok(Box::new(bag))
    }

    fn task(&self, id: TaskId) -> Task {
        self.launch.task(
            id,
            &self.row(id),
            &pair(id, self.files.len()).map(|file| (&self.files[file], false)),
            Stdin::Empty,
        )
    }
}

impl PairsBag {
    fn set(&mut self, owner: u64, stretch: Range<u64>) {
        if let Some(old) = self.stretches.remove(&owner) {
            self.by_length.remove(&(old.end - old.start, owner));
        }
        if !stretch.is_empty() {
            self.by_length.insert((stretch.end - stretch.start, owner));
            self.stretches.insert(owner, stretch);
        }
    }
}

impl Bag for PairsBag {
    fn has_task(&self) -> bool {
        !self.stretches.is_empty()
    }

    fn make_task(&mut self, Wanted { worker, .. }: Wanted, records: &mut BagRecords) -> (TaskId, Task) {
        let owner = worker.map_or(NOBODY, |worker| worker.0);
        let own = self.stretches.get(&owner).cloned().unwrap_or_else(|| {
            let &(length, victim) = self.by_length.last().expect("a task is available");
            let Range { start, end } = self.stretches[&victim];
            let middle = if victim == NOBODY { start } else { start + length / 2 };
            records.put(victim, &(start..middle));
            self.set(victim, start..middle);
            middle..end
        });
        records.put(owner, &(own.start + 1..own.end));
        self.set(owner, own.start + 1..own.end);

        let files = self.plan.files.len() as u64;
        // A sample is the first tasks by number, and too short for the path to matter.
        let id = if self.plan.tasks < Pairs::count(files as usize) {
            TaskId(own.start)
        } else {
            let (first, second) = within(0..files, own.start);
            TaskId(pairs_before(first, files) + (second - first - 1))
        };
        (id, self.plan.task(id))
    }

    fn outline(&self) -> Outline {
        let plan =
            format!("pairs: {} of {}", counted(self.plan.tasks, "pair"), counted(self.plan.files.len() as u64, "file"));
        Outline { plan, tasks: self.plan.tasks, result_parts: None }
    }

    fn remakes_from_id(&self) -> bool {
        true
    }

    fn remake(&self, task: TaskId, _: &Task) -> Option<Task> {
        Some(self.plan.task(task))
    }
}

/// The two files of a task.
pub fn pair(task: TaskId, files: usize) -> [usize; 2] {
    let files = files as u64;
    let (mut low, mut high) = (0, files - 1);
    while high - low > 1 {
        let middle = low.midpoint(high);
        if pairs_before(middle, files) <= task.0 { low = middle } else { high = middle }
    }
    [low, low + 1 + (task.0 - pairs_before(low, files))].map(|file| file as usize)
}

fn pairs_before(first: u64, files: u64) -> u64 {
    first * (2 * files - first - 1) / 2
}

/// A step of the path through one group's pairs: the left half's, those across, and the right half's.
fn within(group: Range<u64>, step: u64) -> (u64, u64) {
    let middle = group.start.midpoint(group.end);
    let (left, right) = (group.start..middle, middle..group.end);
    let (in_left, between) =
        (Pairs::count((middle - left.start) as usize), (middle - left.start) * (right.end - middle));
    match step.checked_sub(in_left) {
        None => within(left, step),
        Some(step) if step < between => across(left, right, step),
        Some(step) => within(right, step - between),
    }
}

/// A step of the path through the pairs between two groups, which halves the larger.
fn across(mut rows: Range<u64>, mut columns: Range<u64>, mut step: u64) -> (u64, u64) {
    let length = |group: &Range<u64>| group.end - group.start;
    while length(&rows) * length(&columns) > 1 {
        let (larger, other) =
            if length(&rows) >= length(&columns) { (&mut rows, &columns) } else { (&mut columns, &rows) };
        let middle = larger.start.midpoint(larger.end);
        match step.checked_sub((middle - larger.start) * length(other)) {
            None => larger.end = middle,
            Some(rest) => (larger.start, step) = (middle, rest),
        }
    }
    (rows.start, columns.start)
}
