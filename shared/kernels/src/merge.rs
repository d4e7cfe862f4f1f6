//! Merging two sorted inputs of any size in little memory.

use crate::{Batches, Collation, Format, Workspace, bytes, numbers};
use anyhow::{Result, ensure};
use gleaner_core::Data;
use std::io::Write;

/// Two batches and their merged copy fit in a core's own cache.
const BATCH_BYTES_MAX: usize = 192 << 10;

/// Calls `emit` with the merged records, some whole ones at a time.
pub fn merge(
    collation: &Collation,
    inputs: [&Data; 2],
    workspace: &Workspace,
    emit: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let inputs = inputs.map(|input| batches(collation.format, input, workspace));
    if collation.format.is_number() {
        numbers::merge(collation, inputs, workspace.kernel, emit)
    } else {
        bytes::merge(collation, inputs, emit)
    }
}

/// Gives `lower` as many records as the first input has, and `upper` the rest. Returns the length of `lower`.
pub fn merge_and_split(
    collation: &Collation,
    inputs: [&Data; 2],
    lower: &mut dyn Write,
    upper: &mut dyn Write,
    workspace: &Workspace,
) -> Result<u64> {
    ensure!(!collation.heeds_input_order(), "a merge that splits cannot keep the order of the input");
    let format = collation.format;
    let mut records_owed = count(format, inputs[0], workspace)?;
    let mut lower_bytes = 0;
    merge(collation, inputs, workspace, &mut |records| {
        let mut cut = 0;
        if records_owed > 0 {
            let present = format.count(records);
            cut = if present <= records_owed { records.len() } else { format.bytes_of_first(records_owed, records) };
            records_owed = records_owed.saturating_sub(present);
        }
        lower_bytes += cut as u64;
        lower.write_all(&records[..cut])?;
        Ok(upper.write_all(&records[cut..])?)
    })?;
    Ok(lower_bytes)
}

fn count(format: Format, input: &Data, workspace: &Workspace) -> Result<usize> {
    if let Some(length) = format.record_bytes() {
        return Ok((input.len() / length as u64) as usize);
    }
    let (mut batches, mut count) = (batches(format, input, workspace), 0);
    while let Some(batch) = batches.next_batch()? {
        count += format.count(&batch.read(0..batch.len())?);
    }
    Ok(count)
}

fn batches(format: Format, input: &Data, workspace: &Workspace) -> Batches {
    Batches::new(format, input.clone(), BATCH_BYTES_MAX.min(workspace.memory_bytes / 8) as u64)
}
