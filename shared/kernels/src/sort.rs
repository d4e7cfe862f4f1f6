//! Sorting an input of any size: in memory if it fits, otherwise as runs that are merged.

use crate::merge::merge;
use crate::{Collation, Format, Workspace, bytes, numbers};
use anyhow::Result;
use gleaner_core::{Data, Sink, Urgency};

/// Returns the length of the output.
pub fn sort(collation: &Collation, input: &Data, output: &mut dyn Sink, workspace: &mut Workspace) -> Result<u64> {
    let format = collation.format;
    let middle = format.next_boundary(input, input.len() / 2)?;
    let middle = if middle == input.len() { start_of_last_record(format, input)? } else { middle };
    if middle == 0 {
        input.write_to(output)?;
        return Ok(input.len());
    }
    if format.is_number() {
        if input.len() <= workspace.memory_bytes as u64 {
            return numbers::sort(collation, input, output, workspace).map(|()| input.len());
        }
    } else if let Some(written) = bytes::sort_if_it_fits(collation, input, output, workspace)? {
        return Ok(written);
    }

    let mut sorted_run = |run: Data| -> Result<Data> {
        let mut writer = workspace.pager.writer(run.len(), Urgency::Later);
        sort(collation, &run, &mut writer, workspace)?;
        Ok(writer.finish())
    };
    let first = sorted_run(input.slice(0..middle))?;
    let second = sorted_run(input.slice(middle..input.len()))?;
    let mut written = 0;
    merge(collation, [&first, &second], workspace, &mut |records| {
        written += records.len() as u64;
        Ok(output.write_all(records)?)
    })?;
    Ok(written)
}

fn start_of_last_record(format: Format, input: &Data) -> Result<u64> {
    if input.is_empty() { Ok(0) } else { format.record_start(input, input.len() - 1) }
}
