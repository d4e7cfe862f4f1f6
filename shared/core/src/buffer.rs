//! Large working memory.

use memmap2::MmapMut;
use std::io;
use std::ops::{Deref, DerefMut};

/// Zeroed, page-aligned bytes that go straight back to the system when dropped.
/// Only the part that is written to takes up memory.
pub struct Buffer(MmapMut);

impl Buffer {
    pub const HUGE_PAGE_BYTES: usize = 2 << 20;

    pub fn new(bytes: usize) -> io::Result<Self> {
        let map = MmapMut::map_anon(bytes)?;
        // Faulting in gigabytes 4 KiB at a time takes longer than sorting them. Refusal only costs speed.
        #[cfg(target_os = "linux")]
        if bytes >= Self::HUGE_PAGE_BYTES {
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        Ok(Self(map))
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
