//! Large working memory.

use memmap2::{MmapMut, MmapRaw};
use std::io;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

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

    /// One for each huge page.
    pub(crate) fn into_parts(self) -> impl Iterator<Item = Part> {
        let (bytes, whole) = (self.len(), Arc::new(MmapRaw::from(self.0)));
        let starts = (0..bytes).step_by(Self::HUGE_PAGE_BYTES);
        starts.map(move |start| Part { whole: whole.clone(), range: start..bytes.min(start + Self::HUGE_PAGE_BYTES) })
    }
}

/// Its memory goes back to the system when it is dropped, whatever becomes of its neighbours.
pub(crate) struct Part {
    whole: Arc<MmapRaw>,
    range: Range<usize>,
}

impl Deref for Part {
    type Target = [u8];

    #[allow(unsafe_code)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the range lies in the mapping. A slice of the whole would span parts that are being discarded.
        unsafe { std::slice::from_raw_parts(self.whole.as_ptr().add(self.range.start), self.range.len()) }
    }
}

#[cfg(unix)]
impl Drop for Part {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: parts do not overlap, and nothing borrows from this one any more.
        let _ = unsafe {
            self.whole.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, self.range.start, self.range.len())
        };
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
