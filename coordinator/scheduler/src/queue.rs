//! The ready tasks of one kind. When an office falls silent there may be very many, and each must be found at once.

use crate::task::Ready;
use gleaner_core::TaskId;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Queue {
    tasks: BTreeMap<i64, Ready>,
    positions: BTreeMap<TaskId, i64>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Ready> {
        self.tasks.values()
    }

    pub fn front(&self) -> Option<&Ready> {
        self.iter().next()
    }

    pub fn get_mut(&mut self, task: TaskId) -> Option<&mut Ready> {
        self.tasks.get_mut(self.positions.get(&task)?)
    }

    pub fn push_back(&mut self, ready: Ready) {
        self.insert(self.tasks.last_key_value().map_or(0, |(last, _)| last + 1), ready);
    }

    /// Moves so many of the last to the front, in their order.
    pub fn bring_forward(&mut self, count: usize) {
        for _ in 0..count {
            let (_, ready) = self.tasks.pop_last().expect("there are so many");
            self.insert(self.tasks.first_key_value().map_or(0, |(first, _)| first - 1), ready);
        }
    }

    pub fn remove(&mut self, task: TaskId) -> Option<Ready> {
        self.tasks.remove(&self.positions.remove(&task)?)
    }

    fn insert(&mut self, position: i64, ready: Ready) {
        self.positions.insert(ready.task, position);
        self.tasks.insert(position, ready);
    }
}
