//! Sorting an input of any size: in memory if it fits, otherwise as runs that are merged.

use crate::merge::merge;
use crate::{Format, Workspace, bytes, numbers};
use anyhow::Result;
use gleaner_core::{Data, Sink, Urgency};

pub fn sort(format: Format, input: &Data, output: &mut dyn Sink, workspace: &mut Workspace) -> Result<()> {
    let middle = format.next_boundary(input, input.len() / 2)?;
    let middle = if middle == input.len() { start_of_last_record(format, input)? } else { middle };
    if middle == 0 {
        return Ok(input.write_to(output)?);
    }
    if format.is_number() {
        if input.len() <= workspace.memory_bytes as u64 {
            return numbers::sort(format, input, output, workspace);
        }
    } else if bytes::sort_if_it_fits(format, input, output, workspace)? {
        return Ok(());
    }

    let mut sorted_run = |run: Data| -> Result<Data> {
        let mut writer = workspace.pager.writer(run.len(), Urgency::Later);
        sort(format, &run, &mut writer, workspace)?;
        Ok(writer.finish())
    };
    let first = sorted_run(input.slice(0..middle))?;
    let second = sorted_run(input.slice(middle..input.len()))?;
    merge(format, [&first, &second], workspace, &mut |records| Ok(output.write_all(records)?))
}

fn start_of_last_record(format: Format, input: &Data) -> Result<u64> {
    if input.is_empty() { Ok(0) } else { format.record_start(input, input.len() - 1) }
}
