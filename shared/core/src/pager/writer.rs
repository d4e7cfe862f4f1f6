//! Filling pages.

use super::{PAGE_BYTES, Page, Pager, Place, SMALL_PAGE_BYTES, Urgency};
use crate::{Data, Sink};
use std::io::{self, Write};
use std::sync::Arc;

/// The largest page, which is for output that is made in place.
const IN_PLACE_BYTES_MAX: usize = 48 << 20;

/// Writes go straight to the page, which may be on disk, so they should be large.
pub struct PageWriter {
    pager: Pager,
    urgency: Urgency,
    expected_bytes: u64,
    written: Data,
    page: Option<Page>,
    filled: usize,
}

impl PageWriter {
    pub(super) fn new(pager: Pager, expected_bytes: u64, urgency: Urgency) -> Self {
        Self { pager, urgency, expected_bytes, written: Data::default(), page: None, filled: 0 }
    }

    pub fn finish(mut self) -> Data {
        self.seal_page();
        self.written
    }

    fn seal_page(&mut self) {
        let pages = match (self.page.take(), self.urgency) {
            // Data that waits is read a section at a time, and small pages let its memory go early.
            (Some(page), Urgency::Later) => page.divide(),
            (page, _) => page.into_iter().collect(),
        };
        for page in pages {
            let bytes = page.capacity().min(self.filled);
            self.filled -= bytes;
            self.written.push(Arc::new(page), 0..bytes as u64);
        }
    }

    fn turn_page(&mut self, bytes: usize) -> io::Result<()> {
        self.seal_page();
        self.page = Some(self.pager.page(bytes, self.urgency)?);
        Ok(())
    }

    fn room(&self) -> usize {
        self.page.as_ref().map_or(0, |page| page.capacity() - self.filled)
    }

    fn next_page_bytes(&self, offered: usize) -> usize {
        let written = self.written.len() + self.filled as u64;
        // Past what was expected, pages double.
        let wanted = if written < self.expected_bytes { self.expected_bytes - written } else { written };
        match wanted.max(offered as u64) {
            // One huge page costs less than the small ones that would fill a quarter of it.
            bytes if bytes >= PAGE_BYTES as u64 / 4 => PAGE_BYTES,
            bytes => bytes as usize,
        }
    }
}

impl Write for PageWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        if self.room() == 0 {
            self.turn_page(self.next_page_bytes(bytes.len()))?;
        }
        let count = bytes.len().min(self.room());
        self.page.as_mut().expect("there is room").write_at(self.filled, &bytes[..count])?;
        self.filled += count;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for PageWriter {
    fn append_by_name(&mut self, data: &Data) -> bool {
        let is_allowed = data.stretches_in_files().is_some_and(|count| self.pager.allows_names(count));
        if is_allowed {
            self.seal_page();
            self.written.append(data.clone());
        }
        is_allowed
    }

    fn append_in_place(&mut self, bytes: usize) -> io::Result<Option<&mut [u8]>> {
        if !(SMALL_PAGE_BYTES..=IN_PLACE_BYTES_MAX).contains(&bytes) {
            return Ok(None);
        }
        if self.room() == 0 {
            self.turn_page(if bytes > PAGE_BYTES {
                bytes.next_multiple_of(PAGE_BYTES)
            } else {
                self.next_page_bytes(bytes)
            })?;
        }
        let (start, fits) = (self.filled, self.room() >= bytes);
        Ok(match &mut self.page {
            Some(Page { place: Place::Mapped(memory), .. }) if fits && start.is_multiple_of(8) => {
                self.filled += bytes;
                Some(&mut memory[start..start + bytes])
            }
            _ => None,
        })
    }
}
