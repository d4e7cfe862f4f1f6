//! Sorting byte records in memory.

use super::records::Records;
use crate::workspace::PADDING_BYTES;
use crate::{Collation, Workspace};
use anyhow::Result;
use gleaner_core::Data;
use gleaner_keys::{Keys, Sorted};
use std::io::Write;

/// An offset and a word.
const BYTES_PER_RECORD: usize = 12;
/// And an offset among the encoded keys.
const BYTES_PER_KEYED_LINE: usize = BYTES_PER_RECORD + size_of::<usize>();
const STAGING_BYTES: usize = 128 << 10;

/// Returns the bytes written, or `None` if the records and their index need more than the workspace's memory.
pub fn sort_if_it_fits(
    collation: &Collation,
    input: &Data,
    output: &mut dyn Write,
    workspace: &mut Workspace,
) -> Result<Option<u64>> {
    // Each half is a buffer of its own that outlives the task, so neither may borrow from the other.
    let half = workspace.memory_bytes / 2;
    if input.len() > half as u64 {
        return Ok(None);
    }
    let (format, length, kernel) = (collation.format, input.len() as usize, workspace.kernel);
    let padded = workspace.records.load_padded(input)?;
    let index_bytes = if collation.keys.is_some() { BYTES_PER_KEYED_LINE } else { BYTES_PER_RECORD };
    if length * index_bytes > half && format.count(&padded[..length]) * index_bytes > half {
        return Ok(None);
    }
    let records = Records::index(format, padded, &mut workspace.offsets);
    let words = workspace.spare.words(records.count())?;
    let Some(order) = &collation.keys else {
        let mut sorted = gleaner_keys::sort(&records, words, kernel);
        if collation.reverse {
            sorted.reverse();
        }
        return write_sorted(collation, &records, &records, &sorted, output).map(Some);
    };

    let keys = &mut workspace.keys;
    keys.fill(records.keys_from(0), half - records.count() * index_bytes, |line, encoded| order.encode(line, encoded));
    if keys.count() < records.count() {
        return Ok(None);
    }
    let mut sorted = gleaner_keys::sort(keys, words, kernel);
    if collation.has_last_resort() {
        sorted.break_ties(keys, &records, collation.reverse, kernel);
    }
    write_sorted(collation, &records, keys, &sorted, output).map(Some)
}

fn write_sorted(
    collation: &Collation,
    records: &Records,
    keys: &impl Keys,
    sorted: &Sorted,
    output: &mut dyn Write,
) -> Result<u64> {
    if collation.unique {
        write(records, sorted.groups(keys).map(|group| sorted.number(group.start)), output)
    } else {
        write(records, sorted.numbers(), output)
    }
}

fn write(records: &Records, numbers: impl Iterator<Item = usize>, output: &mut dyn Write) -> Result<u64> {
    let mut staging = vec![0; STAGING_BYTES + PADDING_BYTES];
    let (mut filled, mut total) = (0, 0);
    for number in numbers {
        let (start, length) = records.place(number);
        total += length as u64;
        if filled + length > STAGING_BYTES {
            output.write_all(&staging[..std::mem::take(&mut filled)])?;
            if length > STAGING_BYTES {
                output.write_all(records.slice(start, length))?;
                continue;
            }
        }
        records.copy_widely(start, length, &mut staging[filled..]);
        filled += length;
    }
    output.write_all(&staging[..filled])?;
    Ok(total)
}
