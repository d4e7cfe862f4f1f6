//! The end of what a task printed. The views do no I/O, so their caller finds the bytes.

use gleaner_core::{Piece, TaskId, Ticket, WorkerId};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct LogEnd {
    /// At most 8 KiB of it.
    pub text: String,
    /// The size of the whole. Null while the task runs.
    pub bytes: Option<u64>,
    /// Whether more came before the text.
    pub is_cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Which log is wanted, and all that the scheduler knows of where it is.
#[derive(Clone, Copy, Debug)]
pub struct LogPlace {
    pub task: TaskId,
    pub stream: Stream,
    /// If the task has ended, and its job still holds the log.
    pub piece: Option<Piece>,
    /// If the task is running.
    pub attempt: Option<(WorkerId, Ticket)>,
}

impl LogEnd {
    pub const BYTES_MAX: usize = 8 << 10;

    /// `end` is the log's last [`Self::BYTES_MAX`] bytes or more, and `bytes` the size of the whole if that is known.
    pub fn new(end: &[u8], bytes: Option<u64>) -> Self {
        let mut shown = &end[end.len().saturating_sub(Self::BYTES_MAX)..];
        let is_cut = bytes.map_or(shown.len() == Self::BYTES_MAX, |bytes| bytes > shown.len() as u64);
        // The first line has lost its start, perhaps in the middle of a character.
        if is_cut && let Some(first_end) = shown[..shown.len() / 2].iter().position(|byte| *byte == b'\n') {
            shown = &shown[first_end + 1..];
        }
        Self { text: String::from_utf8_lossy(shown).into(), bytes, is_cut }
    }
}
