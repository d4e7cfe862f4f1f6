//! Tasks are stored in batches, since a record for each would cost more than the task itself.
//!
//! A batch is never changed. A task that changes joins a later one, which wins, and a batch goes with its last task.

use crate::job::Job;
use crate::task::TaskEntry;
use gleaner_core::{TaskId, encode};
use std::collections::BTreeMap;

const BATCH_TASKS_MAX: usize = 1024;
/// Results that come singly would leave a batch each. Those are joined once there are enough.
const SMALL_BATCH_TASKS: usize = 32;
const SCATTERED_TASKS_MAX: usize = 256;

#[derive(Default)]
pub(crate) struct Batches {
    /// For each batch, how many of its tasks are in no later one.
    live_tasks: BTreeMap<u64, u32>,
    scattered: Vec<TaskId>,
}

/// The number of a batch, and what it holds unless it is to be deleted.
pub(super) type BatchChange = (u64, Option<Vec<u8>>);

impl Job {
    pub(super) fn take_task_changes(&mut self) -> Vec<BatchChange> {
        if self.batches.scattered.len() >= SCATTERED_TASKS_MAX {
            self.unsaved_tasks.extend(self.batches.scattered.drain(..));
        }
        // Kept apart, so that a batch of leases goes as soon as they have ended.
        let (ended, open): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.unsaved_tasks).into_iter().partition(|task| self.tasks[task].is_finished);
        self.batches.scattered.extend(ended.iter().filter(|_| ended.len() < SMALL_BATCH_TASKS));
        let mut changes = Vec::new();
        for tasks in open.chunks(BATCH_TASKS_MAX).chain(ended.chunks(BATCH_TASKS_MAX)) {
            let number = self.batches.live_tasks.last_key_value().map_or(1, |(last, _)| last + 1);
            let entries = Vec::from_iter(tasks.iter().map(|task| (task, &self.tasks[task])));
            changes.push((number, Some(encode(&entries))));
            for task in tasks {
                let entry = self.tasks.get_mut(task).expect("tasks stay as long as their job");
                let emptied = self.batches.move_task(std::mem::replace(&mut entry.batch, number), number);
                changes.extend(emptied.map(|number| (number, None)));
            }
        }
        changes
    }
}

impl Batches {
    /// Batches must come in the order of their numbers.
    pub(super) fn load(
        &mut self,
        number: u64,
        entries: Vec<(TaskId, Box<TaskEntry>)>,
        tasks: &mut BTreeMap<TaskId, Box<TaskEntry>>,
    ) {
        for (task, mut entry) in entries {
            entry.batch = number;
            self.move_task(tasks.insert(task, entry).map_or(0, |earlier| earlier.batch), number);
        }
    }

    /// Returns `from` if that is now empty. A task that was never stored comes from batch 0.
    fn move_task(&mut self, from: u64, to: u64) -> Option<u64> {
        *self.live_tasks.entry(to).or_default() += 1;
        let left = self.live_tasks.get_mut(&from)?;
        *left -= 1;
        (*left == 0).then(|| self.live_tasks.remove(&from)).map(|_| from)
    }
}
