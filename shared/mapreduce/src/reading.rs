//! Reading a chunk some whole lines at a time.

use crate::lines::cannot_map;
use crate::scratch::RecordLimit;
use crate::{Lines, Source};
use anyhow::{Context, Result, ensure};
use gleaner_core::Data;

/// Small enough to stay in a core's own cache, beside the table, between being read and being used.
const WINDOW_BYTES: u64 = 64 << 10;

/// Where the batches end does not depend on the limit.
pub fn read_lines(
    chunk: &Data,
    sources: &[Source],
    breaks: &[u8],
    limit: RecordLimit,
    mut visit: impl FnMut(Lines) -> Result<()>,
) -> Result<()> {
    let unknown = [Source { name: String::new(), offset: 0, bytes: chunk.len() }];
    let sources = if sources.is_empty() { &unknown } else { sources };
    let total = sources.iter().try_fold(0, |total: u64, source| total.checked_add(source.bytes));
    ensure!(total == Some(chunk.len()), "a chunk of {} bytes is not as long as its sources", chunk.len());

    let (mut window, mut position) = (Vec::new(), 0);
    for source in sources {
        // The window starts with this much of a line whose end has not been read.
        let mut kept = 0;
        let (end, mut offset) = (position + source.bytes, source.offset);
        while position < end {
            let filled = kept + (end - position).min(WINDOW_BYTES) as usize;
            window.resize(window.len().max(filled), 0);
            chunk.read_at(position, &mut window[kept..filled])?;
            position += (filled - kept) as u64;

            let fresh = &window[kept..filled];
            let last_break =
                || memchr::memrchr(b'\n', fresh).or_else(|| fresh.iter().rposition(|byte| breaks.contains(byte)));
            let whole = if position == end { filled } else { last_break().map_or(0, |place| kept + place + 1) };
            if whole > 0 {
                visit(Lines { bytes: &window[..whole], file: &source.name, offset })?;
                window.copy_within(whole..filled, 0);
            } else if filled > limit.0 {
                return Err(limit.error("a line")).context(cannot_map(&source.name, offset));
            }
            (kept, offset) = (filled - whole, offset.saturating_add(whole as u64));
        }
    }
    Ok(())
}
