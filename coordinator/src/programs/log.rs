//! A program's standard error, as people want to see it.

use gleaner_core::Data;
use gleaner_views::job::LogEnd;
use std::io::{self, BufRead, Read, Write};

const PIECE_BYTES_MAX: u64 = 64 << 10;

/// `None` if it cannot be read.
pub fn end_of_log(log: &Data) -> Option<LogEnd> {
    let end = log.read(log.len().saturating_sub(LogEnd::BYTES_MAX as u64)..log.len()).ok()?;
    Some(LogEnd::new(&end, Some(log.len())))
}

/// Leaves out Hadoop's counters and statuses.
pub fn write_log(log: Data, target: &mut dyn Write) -> io::Result<()> {
    let (mut log, mut target) = (log.into_reader(), io::BufWriter::new(target));
    let (mut piece, mut starts_line, mut is_shown) = (Vec::new(), true, true);
    while log.by_ref().take(PIECE_BYTES_MAX).read_until(b'\n', &mut piece)? > 0 {
        is_shown = if starts_line { !piece.starts_with(b"reporter:") } else { is_shown };
        starts_line = piece.ends_with(b"\n");
        target.write_all(if is_shown { &piece } else { &[] })?;
        piece.clear();
    }
    target.write_all(if is_shown && !starts_line { b"\n" } else { &[] })?;
    target.flush()
}
