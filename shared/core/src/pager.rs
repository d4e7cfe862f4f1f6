//! Temporary data: in memory up to a budget, and in one nameless file beyond it.

use crate::{Buffer, Data, Sink, Storage};
use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

const PAGE_BYTES: usize = Buffer::HUGE_PAGE_BYTES;
/// Freed pages kept for reuse. The rest go back to the system, which needs them to cache the output file.
const SPARE_BYTES_MAX: usize = 128 << 20;
/// The largest page, which is for output that is made in place.
const IN_PLACE_BYTES_MAX: usize = 48 << 20;
/// Below this a page comes from the heap, because the system hands out no less than 4 KiB.
const SMALL_PAGE_BYTES: usize = 64 << 10;

/// Hands out pages, each of which is freed when no [`Data`] names it.
#[derive(Clone)]
pub struct Pager(Arc<Shared>);

/// How soon written data will be read.
#[derive(Clone, Copy)]
pub enum Urgency {
    /// It may use the whole budget.
    Soon,
    /// It leaves a quarter of the budget free, so that data on its way out never goes through the disk.
    Later,
}

struct Shared {
    budget_bytes: usize,
    folder: PathBuf,
    spill: OnceLock<RandomAccessFile>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    used_bytes: usize,
    /// The newest is last, and most likely to be in the processor's cache.
    spare_pages: VecDeque<Buffer>,
    spare_bytes: usize,
    free_slots: Vec<u64>,
    slots: u64,
}

impl Pager {
    pub fn new(budget_bytes: u64, folder: PathBuf) -> Self {
        let budget_bytes = budget_bytes.try_into().unwrap_or(usize::MAX);
        Self(Arc::new(Shared { budget_bytes, folder, spill: OnceLock::new(), ledger: Mutex::default() }))
    }

    /// `expected_bytes` only sizes the pages; more or fewer may be written.
    pub fn writer(&self, expected_bytes: u64, urgency: Urgency) -> PageWriter {
        PageWriter { pager: self.clone(), urgency, expected_bytes, written: Data::default(), page: None, filled: 0 }
    }

    fn page(&self, bytes: usize, urgency: Urgency) -> io::Result<Page> {
        let limit = match urgency {
            Urgency::Soon => self.0.budget_bytes,
            Urgency::Later => self.0.budget_bytes / 4 * 3,
        };
        let mut ledger = self.0.ledger.lock();
        let place = if ledger.used_bytes + bytes > limit {
            if self.0.spill.get().is_none() {
                let file = tempfile::tempfile_in(&self.0.folder).and_then(RandomAccessFile::try_new);
                let file = file.map_err(|error| self.spill_error(error))?;
                self.0.spill.get_or_init(|| file);
            }
            let slot = ledger.free_slots.pop().unwrap_or_else(|| {
                ledger.slots += 1;
                ledger.slots - 1
            });
            Place::Disk(slot * PAGE_BYTES as u64)
        } else if bytes < SMALL_PAGE_BYTES {
            Place::Heap(vec![0; bytes])
        } else {
            Place::Mapped(ledger.take_spare(bytes).map_or_else(|| Buffer::new(bytes), Ok)?)
        };
        let page = Page { pager: self.clone(), place };
        ledger.used_bytes += page.in_memory().map_or(0, <[u8]>::len);
        let spare_bytes_max = self.0.budget_bytes.saturating_sub(ledger.used_bytes);
        ledger.trim_spares(spare_bytes_max);
        Ok(page)
    }

    fn spill(&self) -> &RandomAccessFile {
        self.0.spill.get().expect("a page on disk implies the file")
    }

    fn spill_error(&self, error: io::Error) -> io::Error {
        let folder = self.0.folder.display();
        io::Error::new(error.kind(), format!("cannot keep temporary data in {folder}: {error}; TMPDIR moves it"))
    }
}

impl Ledger {
    fn take_spare(&mut self, bytes: usize) -> Option<Buffer> {
        let place = self.spare_pages.iter().rposition(|spare| (bytes..=bytes + bytes / 2).contains(&spare.len()))?;
        self.spare_pages.remove(place).inspect(|spare| self.spare_bytes -= spare.len())
    }

    fn trim_spares(&mut self, bytes_max: usize) {
        while self.spare_bytes > bytes_max {
            self.spare_bytes -= self.spare_pages.pop_front().expect("some page has those bytes").len();
        }
    }
}

struct Page {
    pager: Pager,
    place: Place,
}

enum Place {
    Heap(Vec<u8>),
    Mapped(Buffer),
    /// An offset in the spill file.
    Disk(u64),
}

impl Page {
    fn capacity(&self) -> usize {
        self.in_memory().map_or(PAGE_BYTES, <[u8]>::len)
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let memory: &mut [u8] = match &mut self.place {
            Place::Heap(memory) => memory,
            Place::Mapped(memory) => memory,
            Place::Disk(start) => {
                let written = self.pager.spill().write_all_at(*start + offset as u64, bytes);
                return written.map_err(|error| self.pager.spill_error(error));
            }
        };
        memory[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

impl Storage for Page {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match &self.place {
            Place::Heap(memory) => memory[..].as_ref().read_exact_at(offset, buffer),
            Place::Mapped(memory) => memory[..].as_ref().read_exact_at(offset, buffer),
            Place::Disk(start) => {
                self.pager.spill().read_exact_at(start + offset, buffer).map_err(|error| self.pager.spill_error(error))
            }
        }
    }

    fn in_memory(&self) -> Option<&[u8]> {
        match &self.place {
            Place::Heap(memory) => Some(memory),
            Place::Mapped(memory) => Some(memory),
            Place::Disk(_) => None,
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let memory_bytes = self.in_memory().map_or(0, <[u8]>::len);
        let place = std::mem::replace(&mut self.place, Place::Heap(Vec::new()));
        let mut ledger = self.pager.0.ledger.lock();
        ledger.used_bytes -= memory_bytes;
        match place {
            Place::Disk(start) => ledger.free_slots.push(start / PAGE_BYTES as u64),
            Place::Mapped(page) => {
                ledger.spare_bytes += page.len();
                ledger.spare_pages.push_back(page);
                ledger.trim_spares(SPARE_BYTES_MAX);
            }
            Place::Heap(_) => {}
        }
    }
}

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
    pub fn finish(mut self) -> Data {
        self.seal_page();
        self.written
    }

    fn seal_page(&mut self) {
        if let Some(page) = self.page.take() {
            self.written.push(Arc::new(page), 0..std::mem::take(&mut self.filled) as u64);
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
    fn append_in_place(&mut self, bytes: usize) -> io::Result<Option<&mut [u8]>> {
        // Data that waits is read a section at a time, and small pages let its memory go early.
        if matches!(self.urgency, Urgency::Later) || !(SMALL_PAGE_BYTES..=IN_PLACE_BYTES_MAX).contains(&bytes) {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn store(pager: &Pager, bytes: &[u8], expected_bytes: u64) -> Data {
        let mut writer = pager.writer(expected_bytes, Urgency::Soon);
        let (large, rest) = bytes.split_at(3_000_000);
        for chunk in [large].into_iter().chain(rest.chunks(100_004)) {
            match writer.append_in_place(chunk.len()).unwrap() {
                Some(place) => place.copy_from_slice(chunk),
                None => writer.write_all(chunk).unwrap(),
            }
        }
        writer.finish()
    }

    #[test]
    fn data_reads_back_whole_within_any_budget_and_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let mut bytes = vec![0; 7_000_001];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        for (budget, expected) in [(0, 0), (3 << 20, 7_000_001), (3 << 20, 10), (1 << 30, 0), (1 << 30, u64::MAX)] {
            let pager = Pager::new(budget, folder.path().into());
            let data = store(&pager, &bytes, expected);
            assert!(data.read(0..data.len()).unwrap() == bytes);
            assert!(pager.0.ledger.lock().used_bytes as u64 <= budget);
            assert_eq!(folder.path().read_dir().unwrap().count(), 0);
            drop(data);
            assert_eq!(pager.0.ledger.lock().used_bytes, 0);
        }
    }

    #[test]
    fn freed_disk_pages_are_used_again() {
        let pager = Pager::new(0, std::env::temp_dir());
        for _ in 0..5 {
            store(&pager, &vec![1; 2 * PAGE_BYTES], 0);
        }
        assert_eq!(pager.0.ledger.lock().slots, 2);
    }
}
