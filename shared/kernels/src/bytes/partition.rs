//! Dealing byte records into buckets.
//!
//! Class `2n` lies between splitters `n - 1` and `n`, and class `2n + 1` equals splitter `n`.
//! The classes are laid out in order, and each splitter cuts inside its class of equal records.

use super::records::{Records, common_prefix};
use crate::splitters::Splitter;
use crate::{Format, Splitters, Workspace};
use anyhow::{Result, ensure};
use gleaner_core::{Data, Sink};

/// Searches that advance together, so that the processor overlaps their loads.
const LANES: usize = 4;

pub fn partition(
    format: Format,
    splitters: &Splitters,
    input: &Data,
    output: &mut dyn Sink,
    workspace: &mut Workspace,
) -> Result<Vec<u64>> {
    ensure!(splitters.buckets() <= Splitters::BUCKETS_MAX, "too many splitters");
    let length = input.len() as usize;
    let records = Records::index(format, workspace.records.load_padded(input)?, &mut workspace.offsets);
    let (classes, dealt) = workspace.spare.bytes(2 * records.count() + length)?.split_at_mut(2 * records.count());
    let classes: &mut [u16] = bytemuck::cast_slice_mut(classes);
    Classifier::new(splitters).classify(&records, classes);

    let mut starts = vec![0; 2 * splitters.len() + 2];
    for (number, &class) in classes.iter().enumerate() {
        starts[usize::from(class) + 1] += records.place(number).1;
    }
    for class in 1..starts.len() {
        starts[class] += starts[class - 1];
    }
    let cuts = splitters.iter().map(|splitter| {
        let equal_class = 2 * splitters.partition_point(|other| other.key < splitter.key) + 1;
        let record_bytes = (splitter.key.len() + format.terminator_bytes()).max(1);
        let equal = (starts[equal_class + 1] - starts[equal_class]) / record_bytes;
        starts[equal_class] + splitter.equal_keys_below(equal) * record_bytes
    });
    let section_bytes = Splitters::section_bytes(cuts.chain([length]));

    for (number, &class) in classes.iter().enumerate() {
        let (start, length) = records.place(number);
        let target = &mut starts[usize::from(class)];
        dealt[*target..][..length].copy_from_slice(records.slice(start, length));
        *target += length;
    }
    output.write_all(dealt)?;
    Ok(section_bytes)
}

struct Classifier<'a> {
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
    fn new(splitters: &'a [Splitter]) -> Self {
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

    fn classify(&self, records: &Records, classes: &mut [u16]) {
        for (classes, first) in classes.chunks_mut(LANES).zip((0..).step_by(LANES)) {
            let mut prefixes = [0; LANES];
            for (lane, prefix) in prefixes[..classes.len()].iter_mut().enumerate() {
                *prefix = self.prefix(records, first + lane);
            }
            let below = count_below(&self.tree, &prefixes);
            for (lane, class) in classes.iter_mut().enumerate() {
                let below = below[lane];
                *class = match self.run_ends.get(below) {
                    Some(&run_end) if self.prefixes[below] == prefixes[lane] => {
                        self.break_tie(records.key(first + lane), below, run_end)
                    }
                    _ => 2 * below,
                } as u16;
            }
        }
    }

    /// A key that lacks the shared bytes lies below or above every splitter.
    #[inline]
    fn prefix(&self, records: &Records, number: usize) -> u128 {
        if !self.shared.is_empty() && !records.key(number).starts_with(self.shared) {
            return if records.key(number) < self.shared { 0 } else { u128::MAX };
        }
        let (bytes, remaining) = records.peek::<16>(number, self.shared.len());
        u128::from_be_bytes(bytes) & !u128::MAX.unbounded_shr(8 * remaining.min(16) as u32)
    }

    fn break_tie(&self, key: &[u8], run_start: usize, run_end: usize) -> usize {
        let first = &self.splitters[run_start].key[..];
        if key == first {
            return 2 * run_start + 1;
        }
        let run = &self.splitters[run_start..run_end];
        let below = run.partition_point(|splitter| &splitter.key[..] < key);
        2 * (run_start + below) + usize::from(run.get(below).is_some_and(|splitter| splitter.key == key))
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
