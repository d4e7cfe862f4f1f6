//! Sorting, partitioning and merging 8-byte numbers, as unsigned keys in the same order.

use crate::batches::Batches;
use crate::splitters::Splitter;
use crate::{Collation, Format, Splitters, Workspace};
use anyhow::{Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use gleaner_core::{Data, Sink};
use gleaner_vector::Kernel;

const SIGN: u64 = 1 << 63;

pub fn sort(collation: &Collation, input: &Data, output: &mut dyn Sink, workspace: &mut Workspace) -> Result<()> {
    rearrange(collation, input, output, workspace, Kernel::sort)
}

pub fn partition(
    collation: &Collation,
    splitters: &Splitters,
    input: &Data,
    output: &mut dyn Sink,
    workspace: &mut Workspace,
) -> Result<Vec<u64>> {
    ensure!(splitters.iter().all(|splitter| splitter.key.len() == 8), "a splitter is not a number");
    let mut cuts = Vec::with_capacity(splitters.len() + 1);
    rearrange(collation, input, output, workspace, |kernel, keys| {
        cut(kernel, splitters, keys, 0, &mut cuts);
        cuts.push(keys.len());
    })?;
    Ok(Splitters::section_bytes(cuts.into_iter().map(|cut| cut * 8)))
}

/// Works in the output's own memory if it has any.
fn rearrange(
    collation: &Collation,
    input: &Data,
    output: &mut dyn Sink,
    workspace: &mut Workspace,
    change: impl FnOnce(Kernel, &mut [u64]),
) -> Result<()> {
    let (count, kernel) = (input.len() as usize / 8, workspace.kernel);
    let fill = |keys: &mut [u64]| {
        load(collation, input, keys)?;
        change(kernel, keys);
        to_records(collation, keys);
        Ok(())
    };
    if let Some(place) = output.append_in_place(count * 8)? {
        return fill(cast_slice_mut(place));
    }
    let keys = workspace.records.words(count)?;
    fill(keys)?;
    Ok(output.write_all(cast_slice(keys))?)
}

/// Partitions around the middle splitter and then each side, pushing one cut for every splitter.
fn cut(kernel: Kernel, splitters: &[Splitter], keys: &mut [u64], offset: usize, cuts: &mut Vec<usize>) {
    let Some(middle) = splitters.get(splitters.len() / 2) else { return };
    let first = splitters.partition_point(|splitter| splitter.key < middle.key);
    let last = splitters.partition_point(|splitter| splitter.key <= middle.key);
    let pivot = u64::from_be_bytes(middle.key[..].try_into().expect("lengths were checked"));

    let below = kernel.partition(keys, pivot);
    let (lower, rest) = keys.split_at_mut(below);
    let equal = match pivot.checked_add(1) {
        _ if !splitters[last - 1].divides_equal_keys() => 0,
        Some(next) => kernel.partition(rest, next),
        None => rest.len(),
    };
    cut(kernel, &splitters[..first], lower, offset, cuts);
    cuts.extend(splitters[first..last].iter().map(|splitter| offset + below + splitter.equal_keys_below(equal)));
    cut(kernel, &splitters[last..], &mut rest[equal..], offset + below + equal, cuts);
}

pub fn merge(
    collation: &Collation,
    inputs: [Batches; 2],
    kernel: Kernel,
    emit: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut sides = inputs.map(|batches| Side { batches, keys: Vec::new(), taken: 0 });
    let mut merged = Vec::new();
    loop {
        for side in &mut sides {
            side.refill(collation)?;
        }
        // Beyond the lower of the two last keys, the next batch may hold smaller ones.
        let Some(bound) = sides.iter().filter_map(|side| side.keys.last().copied()).min() else { return Ok(()) };
        let [left, right] = sides.each_mut().map(|side| side.take_through(bound));
        let count = left.len() + right.len();
        merged.resize(merged.len().max(count), 0);
        kernel.merge(left, right, &mut merged[..count]);
        emit(to_records(collation, &mut merged[..count]))?;
    }
}

struct Side {
    batches: Batches,
    keys: Vec<u64>,
    taken: usize,
}

impl Side {
    fn refill(&mut self, collation: &Collation) -> Result<()> {
        if self.taken == self.keys.len() {
            let batch = self.batches.next_batch()?.unwrap_or_default();
            self.keys.resize(batch.len() as usize / 8, 0);
            self.taken = 0;
            load(collation, &batch, &mut self.keys)?;
        }
        Ok(())
    }

    fn take_through(&mut self, bound: u64) -> &[u64] {
        let rest = &self.keys[self.taken..];
        // At least one side must advance, even if a damaged input is out of order.
        let count = if rest.last() == Some(&bound) { rest.len() } else { rest.partition_point(|&key| key <= bound) };
        self.taken += count;
        &rest[..count]
    }
}

/// The unsigned key of a stored number. In a reverse sort, its bits are then inverted.
#[inline]
pub fn key(format: Format, stored: u64) -> u64 {
    let bits = u64::from_le(stored);
    match format {
        Format::I64 => bits ^ SIGN,
        // IEEE 754's total order: the bits of a negative number count downwards.
        Format::F64 => bits ^ ((bits as i64 >> 63) as u64 | SIGN),
        _ => bits,
    }
}

fn load(collation: &Collation, input: &Data, keys: &mut [u64]) -> Result<()> {
    input.read_at(0, cast_slice_mut(keys))?;
    // One loop for each format, so that each is vectorised or vanishes.
    match collation.format {
        Format::I64 => keys.iter_mut().for_each(|word| *word = key(Format::I64, *word)),
        Format::F64 => keys.iter_mut().for_each(|word| *word = key(Format::F64, *word)),
        _ => keys.iter_mut().for_each(|word| *word = key(Format::U64, *word)),
    }
    invert_if_reversed(collation, keys);
    Ok(())
}

fn invert_if_reversed(collation: &Collation, keys: &mut [u64]) {
    if collation.reverse {
        keys.iter_mut().for_each(|key| *key = !*key);
    }
}

fn to_records<'a>(collation: &Collation, keys: &'a mut [u64]) -> &'a [u8] {
    invert_if_reversed(collation, keys);
    match collation.format {
        Format::I64 => keys.iter_mut().for_each(|key| *key = (*key ^ SIGN).to_le()),
        Format::F64 => keys.iter_mut().for_each(|key| *key = (*key ^ ((!*key as i64 >> 63) as u64 | SIGN)).to_le()),
        _ => keys.iter_mut().for_each(|key| *key = key.to_le()),
    }
    cast_slice(keys)
}
