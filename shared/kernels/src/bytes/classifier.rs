//! Finding where byte records lie among the splitters.
//!
//! Class `2n` lies between splitters `n - 1` and `n`, and class `2n + 1` equals splitter `n` and no earlier one.

use crate::splitters::Splitter;
use gleaner_keys::{Keys, common_prefix};
use std::cmp::Ordering;

/// Searches that advance together, so that the processor overlaps their loads.
const LANES: usize = 4;

pub struct Classifier<'a> {
    splitters: &'a [Splitter],
    /// What every splitter starts with.
    shared: &'a [u8],
    /// The 16 bytes that follow it in each splitter.
    prefixes: Vec<u128>,
    /// The same as a complete search tree: node `n` has the children `2n` and `2n + 1`.
    tree: Vec<u128>,
    /// For each splitter, the next one with another prefix.
    run_ends: Vec<usize>,
}

impl<'a> Classifier<'a> {
    pub fn new(splitters: &'a [Splitter]) -> Self {
        let shared = match splitters {
            [first, .., last] => &first.key[..common_prefix(&first.key, &last.key)],
            _ => &[],
        };
        let prefix_of = |splitter: &Splitter| {
            let rest = splitter.key[shared.len()..].iter().copied().chain(std::iter::repeat(0));
            rest.take(16).fold(0, |prefix, byte| prefix << 8 | u128::from(byte))
        };
        let prefixes: Vec<u128> = splitters.iter().map(prefix_of).collect();
        let run_ends = prefixes.iter().map(|prefix| prefixes.partition_point(|other| other <= prefix)).collect();
        let leaves = (splitters.len() + 1).next_power_of_two();
        let node_value = |node: usize| {
            let level = node.max(1).ilog2();
            let rank = ((2 * node + 1) % (2 << level) * leaves) >> (level + 1);
            rank.checked_sub(1).and_then(|rank| prefixes.get(rank)).copied().unwrap_or(u128::MAX)
        };
        Self { splitters, shared, tree: (0..leaves).map(node_value).collect(), prefixes, run_ends }
    }

    /// `compare` places a splitter against the record of a number, when the starts of their keys cannot.
    pub fn classify(&self, keys: &impl Keys, compare: impl Fn(&Splitter, usize) -> Ordering, classes: &mut [u16]) {
        for (classes, first) in classes.chunks_mut(LANES).zip((0..).step_by(LANES)) {
            let mut prefixes = [0; LANES];
            for (lane, prefix) in prefixes[..classes.len()].iter_mut().enumerate() {
                *prefix = self.prefix(keys, first + lane);
            }
            let below = count_below(&self.tree, &prefixes);
            for (lane, class) in classes.iter_mut().enumerate() {
                let below = below[lane];
                *class = match self.run_ends.get(below) {
                    Some(&run_end) if self.prefixes[below] == prefixes[lane] => {
                        self.break_tie(|splitter| compare(splitter, first + lane), below, run_end)
                    }
                    _ => 2 * below,
                } as u16;
            }
        }
    }

    /// A key that lacks the shared bytes lies below or above every splitter.
    #[inline]
    fn prefix(&self, keys: &impl Keys, number: usize) -> u128 {
        if !self.shared.is_empty() && !keys.key(number).starts_with(self.shared) {
            return if keys.key(number) < self.shared { 0 } else { u128::MAX };
        }
        let (bytes, remaining) = keys.peek::<16>(number, self.shared.len());
        u128::from_be_bytes(bytes) & !u128::MAX.unbounded_shr(8 * remaining.min(16) as u32)
    }

    fn break_tie(&self, compare: impl Fn(&Splitter) -> Ordering, run_start: usize, run_end: usize) -> usize {
        match compare(&self.splitters[run_start]) {
            Ordering::Greater => 2 * run_start,
            Ordering::Equal => 2 * run_start + 1,
            Ordering::Less => {
                let rest = &self.splitters[run_start + 1..run_end];
                let below = rest.partition_point(|splitter| compare(splitter).is_lt());
                let is_equal = rest.get(below).is_some_and(|splitter| compare(splitter).is_eq());
                2 * (run_start + 1 + below) + usize::from(is_equal)
            }
        }
    }
}

/// For each prefix, how many of the tree's are smaller. It is not inlined, so that its loop has all the registers.
#[inline(never)]
fn count_below(tree: &[u128], prefixes: &[u128; LANES]) -> [usize; LANES] {
    let mut nodes = [1; LANES];
    for _ in 0..tree.len().ilog2() {
        for (node, prefix) in nodes.iter_mut().zip(prefixes) {
            *node = 2 * *node + usize::from(tree[*node] < *prefix);
        }
    }
    nodes.map(|leaf| leaf - tree.len())
}
