//! `--plan tournament`, the paper's sort: sort each block, then merge every pair of blocks once.
//!
//! A merge waits only for the previous task on each of its blocks.

mod order;

use super::{counted, sorting_task};
use crate::{Bag, BagRecords, Ended, Outline, Selection, Shape, Source, Task, Wanted};
use anyhow::{Result, ensure};
use gleaner_core::{Block, OutputUse, TaskId};
use gleaner_kernels::{Collation, Procedure};
use order::{Bracket, blocks_of, partner, play, task_of};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Serialize, Deserialize)]
pub struct Tournament {
    pub collation: Collation,
    /// For each of the paper's blocks, the job's inputs that make it up.
    pub blocks: Vec<Range<u64>>,
}

struct TournamentBag {
    plan: Tournament,
    tiers: usize,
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
        let tiers = play(self.blocks.len(), |_, _, _| {});
        let mut bag = TournamentBag { plan: self, tiers, players, ready: BTreeSet::new() };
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
}

impl Bag for TournamentBag {
    fn has_task(&self) -> bool {
        !self.ready.is_empty()
    }

    fn make_task(&mut self, _: Wanted, records: &mut BagRecords) -> (TaskId, Task) {
        let (lower, upper) = self.ready.pop_first().expect("a task is available");
        let (collation, count) = (&self.plan.collation, self.players.len());
        let procedure = match lower == upper {
            true => Procedure::Sort(collation.clone()),
            false => Procedure::Merge(collation.clone()),
        };
        let id = task_of(lower, upper, count);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for block in blocks_of(id, count) {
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
        for (block, place) in blocks_of(task, self.players.len()).into_iter().zip(0..) {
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
        let tiers = counted(self.tiers as u64, "tier");
        let plan = format!("tournament: {} and {} in {tiers}", counted(blocks, "sort"), counted(merges, "merge"));
        Outline { plan, tasks: blocks + merges, result_parts: Some(blocks as u32) }
    }

    fn shape(&self, _: usize) -> Option<Shape> {
        let tasks_made = self.players.iter().map(|player| player.tasks_finished + usize::from(player.busy)).collect();
        Some(Shape::Dag(Box::new(Bracket { tasks_made })))
    }
}
