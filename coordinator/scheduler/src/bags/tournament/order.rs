//! Which blocks meet when. The order that sorts is: the left half's own merges, the right half's, and then each block
//! of the left half, rising, with each of the right half, falling.

use crate::{Dag, DagNode};
use gleaner_core::TaskId;
use std::ops::Range;

/// The whole tournament, and how far each block has come.
pub struct Bracket {
    /// For each block, its sort and its merges.
    pub tasks_made: Vec<usize>,
}

/// The sort of block `i` is task `i`. The merges follow with no gap, by their upper block and then their lower.
pub fn task_of(one: usize, other: usize, blocks: usize) -> TaskId {
    let (lower, upper) = (one.min(other), one.max(other));
    TaskId(if lower == upper { lower } else { blocks + upper * (upper - 1) / 2 + lower } as u64)
}

pub fn blocks_of(task: TaskId, blocks: usize) -> Vec<usize> {
    let Some(merge) = (task.0 as usize).checked_sub(blocks) else { return vec![task.0 as usize] };
    let upper = (1 + 8 * merge).isqrt().div_ceil(2);
    vec![merge - upper * (upper - 1) / 2, upper]
}

/// Whom the block meets in its `turn`, counted from 0, within a group. It meets itself first.
pub fn partner(block: usize, turn: usize, group: Range<usize>) -> usize {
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

/// Gives each merge's blocks and tier, in an order that sorts. Returns the number of tiers.
pub fn play(blocks: usize, mut on_merge: impl FnMut(usize, usize, usize)) -> usize {
    let mut tiers = vec![0; blocks];
    play_group(0..blocks, &mut tiers, &mut on_merge);
    tiers.into_iter().max().unwrap_or(0)
}

fn play_group(group: Range<usize>, tiers: &mut [usize], on_merge: &mut impl FnMut(usize, usize, usize)) {
    if group.len() > 1 {
        let middle = group.start + group.len() / 2;
        play_group(group.start..middle, tiers, on_merge);
        play_group(middle..group.end, tiers, on_merge);
        for lower in group.start..middle {
            for upper in (middle..group.end).rev() {
                let tier = 1 + tiers[lower].max(tiers[upper]);
                (tiers[lower], tiers[upper]) = (tier, tier);
                on_merge(lower, upper, tier);
            }
        }
    }
}

impl Dag for Bracket {
    fn visit(&self, visitor: &mut dyn FnMut(DagNode)) {
        let count = self.tasks_made.len();
        let mut latest: Vec<TaskId> = (0..count).map(|block| task_of(block, block, count)).collect();
        for (block, &task) in latest.iter().enumerate() {
            let is_made = self.tasks_made[block] > 0;
            visitor(DagNode { task, step: "sort", tier: 0, blocks: &[block], after: &[], is_made });
        }
        let mut turns = vec![0; count];
        play(count, |lower, upper, tier| {
            let (task, after) = (task_of(lower, upper, count), [latest[lower], latest[upper]]);
            (latest[lower], latest[upper]) = (task, task);
            turns[lower] += 1;
            turns[upper] += 1;
            let is_made = turns[lower] < self.tasks_made[lower];
            visitor(DagNode { task, step: "merge", tier, blocks: &[lower, upper], after: &after, is_made });
        });
    }

    fn open_tasks(&self) -> Vec<TaskId> {
        let count = self.tasks_made.len();
        let latest = |(block, made): (usize, &usize)| {
            Some(task_of(block, partner(block, made.checked_sub(1)?, 0..count), count))
        };
        self.tasks_made.iter().enumerate().filter_map(latest).collect()
    }
}
