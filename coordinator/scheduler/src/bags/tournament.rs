//! `--plan tournament`, the paper's sort: sort each block, then merge every pair of blocks once.
//!
//! The order that sorts is: the left half's own merges, the right half's, and then each block of the left half,
//! rising, with each of the right half, falling. A merge waits only for the previous task on each of its blocks.

use super::{counted, sorting_task};
use crate::{Bag, BagRecords, Ended, Outline, Selection, Source, Task, Wanted};
use anyhow::{Result, ensure};
use gleaner_core::{Block, OutputUse, TaskId};
use gleaner_kernels::{Collation, Procedure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Serialize, Deserialize)]
pub struct Tournament {
    pub collation: Collation,
    /// For each of the paper's blocks, the job's inputs that make it up.
    pub blocks: Vec<Range<u64>>,
}

/// The sort of block `i` is task `i`, and the merge of `i < j` is task `(i + 1) * blocks + j`.
struct TournamentBag {
    plan: Tournament,
    /// One for each block, stored under its number.
    players: Vec<Player>,
    /// The pairs that can start. A block paired with itself is its sort.
    ready: BTreeSet<(usize, usize)>,
}

#[derive(Serialize, Deserialize)]
struct Player {
    /// Where its records are now.
    records: Selection,
    /// Its sort and its merges.
    tasks_finished: usize,
    busy: bool,
}

impl Tournament {
    /// The merges grow with the square of the blocks.
    pub const BLOCKS_MAX: u32 = 1024;

    pub(super) fn open(self, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
        ensure!((1..=Self::BLOCKS_MAX as usize).contains(&self.blocks.len()), "too many or too few blocks");
        ensure!(!self.collation.heeds_input_order(), "a tournament cannot keep the order of the input");
        ensure!(self.blocks.iter().all(|block| block.end <= inputs.len() as u64), "a block names a missing input");
        ensure!(inputs.iter().all(|input| input.section_bytes.len() == 1), "an input is not divided as planned");
        let player = |(numbers, key): (&Range<u64>, u64)| {
            let unsorted = Selection { source: Source::JobInput, numbers: numbers.clone(), section: 0 };
            Ok(records.get(key)?.unwrap_or(Player { records: unsorted, tasks_finished: 0, busy: false }))
        };
        let players = self.blocks.iter().zip(0..).map(player).collect::<Result<_>>()?;
        let mut bag = TournamentBag { plan: self, players, ready: BTreeSet::new() };
        (0..bag.players.len()).for_each(|block| bag.offer(block));
        Ok(Box::new(bag))
    }
}

impl TournamentBag {
    fn offer(&mut self, block: usize) {
        if let Some(other) = self.wanted_by(block)
            && self.wanted_by(other) == Some(block)
        {
            self.ready.insert((block.min(other), block.max(other)));
        }
    }

    fn wanted_by(&self, block: usize) -> Option<usize> {
        let Player { tasks_finished, busy, .. } = self.players[block];
        (!busy && tasks_finished < self.players.len()).then(|| partner(block, tasks_finished, 0..self.players.len()))
    }

    fn blocks_of(&self, task: TaskId) -> Vec<usize> {
        let (row, column) = (task.0 as usize / self.players.len(), task.0 as usize % self.players.len());
        row.checked_sub(1).into_iter().chain([column]).collect()
    }
}

impl Bag for TournamentBag {
    fn has_task(&self) -> bool {
        !self.ready.is_empty()
    }

    fn make_task(&mut self, _: Wanted, records: &mut BagRecords) -> (TaskId, Task) {
        let (lower, upper) = self.ready.pop_first().expect("a task is available");
        let (collation, count) = (&self.plan.collation, self.players.len());
        let (number, procedure) = match lower == upper {
            true => (upper, Procedure::Sort(collation.clone())),
            false => ((lower + 1) * count + upper, Procedure::Merge(collation.clone())),
        };
        let id = TaskId(number as u64);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for block in self.blocks_of(id) {
            let player = &mut self.players[block];
            player.busy = true;
            records.put(block as u64, player);
            inputs.push(player.records.clone());
            let is_last = player.tasks_finished + 1 == count;
            outputs.push(if is_last { OutputUse::Result(block as u32) } else { OutputUse::Intermediate });
        }
        (id, sorting_task(&procedure, collation, inputs, outputs))
    }

    fn accept(&mut self, Ended { task, .. }: Ended, records: &mut BagRecords) -> Result<()> {
        for (block, place) in self.blocks_of(task).into_iter().zip(0..) {
            let player = &mut self.players[block];
            player.records = Selection { source: Source::Output(place), numbers: task.0..task.0 + 1, section: 0 };
            player.tasks_finished += 1;
            player.busy = false;
            records.put(block as u64, player);
            self.offer(block);
        }
        Ok(())
    }

    fn outline(&self) -> Outline {
        let blocks = self.players.len() as u64;
        let merges = blocks * (blocks - 1) / 2;
        let mut tiers = vec![0; self.players.len()];
        play(&mut tiers);
        let tiers = counted(tiers.into_iter().max().unwrap_or(0), "tier");
        let plan = format!("tournament: {} and {} in {tiers}", counted(blocks, "sort"), counted(merges, "merge"));
        Outline { plan, tasks: blocks + merges, result_parts: Some(blocks as u32) }
    }
}

/// Whom the block meets in its `turn`, counted from 0, within a group. It meets itself first.
fn partner(block: usize, turn: usize, group: Range<usize>) -> usize {
    if group.len() == 1 {
        return block;
    }
    let middle = group.start + group.len() / 2;
    let own_half = if block < middle { group.start..middle } else { middle..group.end };
    match turn.checked_sub(own_half.len()) {
        None => partner(block, turn, own_half),
        Some(turn) if block < middle => group.end - 1 - turn,
        Some(turn) => group.start + turn,
    }
}

/// Raises each block's entry to the tier of its last merge.
fn play(tiers: &mut [u64]) {
    if tiers.len() > 1 {
        let (left, right) = tiers.split_at_mut(tiers.len() / 2);
        play(left);
        play(right);
        for lower in left {
            for upper in right.iter_mut().rev() {
                *lower = 1 + *upper.max(lower);
                *upper = *lower;
            }
        }
    }
}
