//! Whose turn it is.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::Id;

/// The transition that has gone longest without firing is next. In a plain queue, one could get a lock every time.
#[derive(Default)]
pub struct Agenda {
    turns: BinaryHeap<Reverse<(u64, Id, usize)>>,
    clock: u64,
    /// Instances of sub-nets in which nothing is left to do.
    pub ended: VecDeque<Id>,
}

impl Agenda {
    pub fn add(&mut self, last_turn: u64, instance: Id, transition: usize) {
        self.turns.push(Reverse((last_turn, instance, transition)));
    }

    pub fn next(&mut self) -> Option<(Id, usize)> {
        self.turns.pop().map(|Reverse((_, instance, transition))| (instance, transition))
    }

    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty() && self.ended.is_empty()
    }
}
