//! The memory that one core works in, kept from task to task so that it is faulted in once.

use anyhow::{Context, Result};
use gleaner_core::units::{GIB, KIB, show_size};
use gleaner_core::{Buffer, Pager, bad_input};
use std::ops::{Deref, DerefMut};

/// Offsets within a region have 32 bits.
const MEMORY_BYTES_MAX: u64 = 8 * GIB;
const MEMORY_BYTES_MIN: u64 = 16 * KIB;

/// Buffers of a fixed size, under a megabyte in all, come on top of the setting.
pub struct Scratch {
    pub(crate) sorting: Sorting,
    /// The slots of the table in which values are combined.
    pub(crate) slots: Region,
    /// The keys that are too long for a slot.
    pub(crate) long_keys: Region,
}

/// What sorting and merging work in.
pub(crate) struct Sorting {
    /// The pairs that are being sorted, or a window on each run that is being merged.
    pub region: Region,
    pub pager: Pager,
    pub limit: RecordLimit,
}

impl Scratch {
    /// Takes no memory until a task needs it. Runs that do not fit go to the pager.
    pub fn new(memory_bytes: u64, pager: Pager) -> Self {
        let sixteenth = (memory_bytes.clamp(MEMORY_BYTES_MIN, MEMORY_BYTES_MAX) / 16) as usize;
        // What the regions leave is for a line and a pair of the greatest length.
        Self {
            sorting: Sorting { region: Region::new(5 * sixteenth), pager, limit: RecordLimit(2 * sixteenth) },
            slots: Region::new(6 * sixteenth),
            long_keys: Region::new(sixteenth),
        }
    }

    /// For what a step must set aside.
    pub fn pager(&self) -> Pager {
        self.sorting.pager.clone()
    }

    /// The longest line, and the longest key with its value, that a step accepts.
    pub fn record_bytes_max(&self) -> usize {
        self.sorting.limit.0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct RecordLimit(pub usize);

impl RecordLimit {
    #[inline]
    pub fn check_pair(self, bytes: usize) -> Result<()> {
        if bytes <= self.0 { Ok(()) } else { Err(self.error("a key with its value")) }
    }

    #[cold]
    pub fn error(self, what: &str) -> anyhow::Error {
        let limit = show_size(self.0 as u64);
        bad_input!(
            "{what} is longer than {limit}, which is all that one core's memory allows; raise --memory (on a grid, the client's)"
        )
    }
}

/// Page-aligned bytes that grow up to a limit, and keep their contents as they do.
pub(crate) struct Region {
    buffer: Option<Buffer>,
    bytes_max: usize,
}

impl Region {
    /// A small job stays within this, and so never waits for a huge page to be cleared.
    const FIRST_BYTES: usize = 256 << 10;

    fn new(bytes_max: usize) -> Self {
        Self { buffer: None, bytes_max }
    }

    pub fn bytes_max(&self) -> usize {
        self.bytes_max
    }

    /// Makes the region at least this long, which must be within its limit.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if bytes <= self.len() { Ok(()) } else { self.grow(bytes) }
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> Result<()> {
        let bytes = if bytes <= Self::FIRST_BYTES { Self::FIRST_BYTES.min(self.bytes_max) } else { self.bytes_max };
        let mut buffer =
            Buffer::new(bytes).with_context(|| format!("cannot allocate {bytes} bytes; lower --memory"))?;
        buffer[..self.len()].copy_from_slice(self);
        self.buffer = Some(buffer);
        Ok(())
    }
}

impl Deref for Region {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.buffer.as_deref().unwrap_or_default()
    }
}

impl DerefMut for Region {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        self.buffer.as_deref_mut().unwrap_or_default()
    }
}
