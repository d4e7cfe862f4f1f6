//! Temporary data: in memory up to a budget, and in one nameless file beyond it.

mod writer;

use crate::buffer::Part;
use crate::{Buffer, Storage};
use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};
use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
pub use writer::PageWriter;

const PAGE_BYTES: usize = Buffer::HUGE_PAGE_BYTES;
/// Freed pages kept for reuse. The rest go back to the system, which needs them to cache the output file.
const SPARE_BYTES_MAX: usize = 128 << 20;
/// Below this a page comes from the heap, because the system hands out no less than 4 KiB.
const SMALL_PAGE_BYTES: usize = 64 << 10;
/// Keeping track of a stretch of a file takes a few hundredths of this.
const BUDGET_BYTES_PER_NAME: usize = 2 << 10;

/// Hands out pages, each of which is freed when no [`crate::Data`] names it.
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
    /// How many more stretches of files may be named in place of a copy.
    names_left: usize,
}

impl Pager {
    pub fn new(budget_bytes: u64, folder: PathBuf) -> Self {
        let budget_bytes = budget_bytes.try_into().unwrap_or(usize::MAX);
        Self(Arc::new(Shared { budget_bytes, folder, spill: OnceLock::new(), ledger: Mutex::default() }))
    }

    /// For a process whose input files stay until it ends, so that what it keeps may name parts of them.
    pub fn naming_files(self) -> Self {
        self.0.ledger.lock().names_left = self.0.budget_bytes / BUDGET_BYTES_PER_NAME;
        self
    }

    /// `expected_bytes` only sizes the pages; more or fewer may be written.
    pub fn writer(&self, expected_bytes: u64, urgency: Urgency) -> PageWriter {
        PageWriter::new(self.clone(), expected_bytes, urgency)
    }

    /// Counts memory that is kept elsewhere against the budget, if that has room.
    pub fn lend(&self, bytes: u64) -> Option<Loan> {
        let (bytes, mut ledger) = (usize::try_from(bytes).ok()?, self.0.ledger.lock());
        let spare_bytes_max = self.0.budget_bytes.checked_sub(ledger.used_bytes.checked_add(bytes)?)?;
        ledger.used_bytes += bytes;
        ledger.trim_spares(spare_bytes_max);
        Some(Loan { pager: self.clone(), bytes })
    }

    /// The most that it could lend now.
    pub fn spare_bytes(&self) -> u64 {
        self.0.budget_bytes.saturating_sub(self.0.ledger.lock().used_bytes) as u64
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

    fn allows_names(&self, count: usize) -> bool {
        let names_left = &mut self.0.ledger.lock().names_left;
        names_left.checked_sub(count).inspect(|left| *names_left = *left).is_some()
    }

    fn spill(&self) -> &RandomAccessFile {
        self.0.spill.get().expect("a page on disk implies the file")
    }

    fn spill_error(&self, error: io::Error) -> io::Error {
        let folder = self.0.folder.display();
        io::Error::new(
            error.kind(),
            format!("cannot keep temporary data in {folder}: {error}; TMPDIR or a cluster's --scratch moves it"),
        )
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

/// Dropping it gives its bytes back to the budget.
pub struct Loan {
    pager: Pager,
    bytes: usize,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.pager.0.ledger.lock().used_bytes -= self.bytes;
    }
}

struct Page {
    pager: Pager,
    place: Place,
}

enum Place {
    Heap(Vec<u8>),
    Mapped(Buffer),
    /// Of a large page that is already full.
    Part(Part),
    /// An offset in the spill file.
    Disk(u64),
}

impl Page {
    fn capacity(&self) -> usize {
        self.in_memory().map_or(PAGE_BYTES, <[u8]>::len)
    }

    /// Pages of the usual size, each of which can be freed by itself.
    fn divide(mut self) -> Vec<Page> {
        match std::mem::replace(&mut self.place, Place::Heap(Vec::new())) {
            Place::Mapped(buffer) if buffer.len() > PAGE_BYTES => {
                buffer.into_parts().map(|part| Page { pager: self.pager.clone(), place: Place::Part(part) }).collect()
            }
            place => {
                self.place = place;
                vec![self]
            }
        }
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let memory: &mut [u8] = match &mut self.place {
            Place::Heap(memory) => memory,
            Place::Mapped(memory) => memory,
            Place::Part(_) => unreachable!("only a full page is divided"),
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
            Place::Disk(start) => {
                self.pager.spill().read_exact_at(start + offset, buffer).map_err(|error| self.pager.spill_error(error))
            }
            _ => self.in_memory().unwrap_or_default().read_exact_at(offset, buffer),
        }
    }

    fn in_memory(&self) -> Option<&[u8]> {
        match &self.place {
            Place::Heap(memory) => Some(memory),
            Place::Mapped(memory) => Some(memory),
            Place::Part(memory) => Some(memory),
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
            Place::Heap(_) | Place::Part(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Data, Sink};
    use std::io::Write;

    fn store(pager: &Pager, bytes: &[u8], expected_bytes: u64, urgency: Urgency) -> Data {
        let mut writer = pager.writer(expected_bytes, urgency);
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
            let data = store(&pager, &bytes, expected, if expected == 0 { Urgency::Soon } else { Urgency::Later });
            assert!(data.read(0..data.len()).unwrap() == bytes);
            assert!(pager.0.ledger.lock().used_bytes as u64 <= budget);
            assert_eq!(folder.path().read_dir().unwrap().count(), 0);
            drop(data);
            assert_eq!(pager.0.ledger.lock().used_bytes, 0);
        }
    }

    #[test]
    fn the_start_of_waiting_data_is_freed_without_harm_to_its_end() {
        let pager = Pager::new(1 << 30, std::env::temp_dir());
        let end = store(&pager, &vec![7; 3_000_000], 0, Urgency::Later).slice(2_500_000..3_000_000);
        assert_eq!(pager.0.ledger.lock().used_bytes, PAGE_BYTES);
        assert!(end.read(0..end.len()).unwrap().iter().all(|&byte| byte == 7));
    }

    #[test]
    fn only_so_many_stretches_are_named_and_only_of_files() {
        let in_file = crate::FileOnDemand::data("input".into(), 0..9);
        let names = |pager: &Pager, data: &Data| pager.writer(0, Urgency::Later).append_by_name(data);
        let pager = Pager::new(2 * BUDGET_BYTES_PER_NAME as u64, std::env::temp_dir());
        assert!(!names(&pager, &in_file));
        let pager = pager.naming_files();
        assert!(!names(&pager, &vec![1; 9].into()));
        assert_eq!([(); 3].map(|()| names(&pager, &in_file)), [true, true, false]);
    }

    #[test]
    fn freed_disk_pages_are_used_again() {
        let pager = Pager::new(0, std::env::temp_dir());
        for _ in 0..5 {
            store(&pager, &vec![1; 2 * PAGE_BYTES], 0, Urgency::Soon);
        }
        assert_eq!(pager.0.ledger.lock().slots, 2);
    }
}
