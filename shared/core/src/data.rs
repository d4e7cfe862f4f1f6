//! Bytes that may lie anywhere, sliced and joined without copying.

use crate::Hash;
use smallvec::SmallVec;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Small enough to stay in a core's own cache between being read and being used.
const WINDOW_BYTES: u64 = 512 << 10;

/// Somewhere that bytes are kept: a file, or memory.
pub trait Storage: Send + Sync {
    /// Fills the whole buffer.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    fn in_memory(&self) -> Option<&[u8]> {
        None
    }

    /// Where another process can read it.
    fn path(&self) -> Option<&Path> {
        None
    }
}

/// A range of a file.
pub type Location = (PathBuf, Range<u64>);

impl Storage for Vec<u8> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.copy_from_slice(&self[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self)
    }
}

/// A sequence of ranges of storage, each of which lives as long as some `Data` names it.
#[derive(Clone, Default)]
pub struct Data {
    /// Most have one, and a shuffle holds hundreds of thousands of them.
    spans: SmallVec<[Span; 1]>,
}

#[derive(Clone)]
struct Span {
    storage: Arc<dyn Storage>,
    /// Where the span starts in its storage.
    offset: u64,
    /// Where it lies in the `Data`.
    place: Range<u64>,
}

impl Data {
    pub fn new(storage: Arc<dyn Storage>, range: Range<u64>) -> Self {
        let mut data = Self::default();
        data.push(storage, range);
        data
    }

    pub fn len(&self) -> u64 {
        self.spans.last().map_or(0, |span| span.place.end)
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn append(&mut self, other: Data) {
        for Span { storage, offset, place } in other.spans {
            self.push(storage, offset..offset + (place.end - place.start));
        }
    }

    /// Adds the newline that a last line may lack.
    pub fn end_line(&mut self) -> io::Result<()> {
        if !self.is_empty() && self.read(self.len() - 1..self.len())? != b"\n" {
            self.append(b"\n".to_vec().into());
        }
        Ok(())
    }

    pub fn slice(&self, range: Range<u64>) -> Data {
        let mut slice = Self::default();
        for (storage, part) in self.parts(range) {
            slice.push(storage.clone(), part);
        }
        slice
    }

    /// Where the first line that starts at or after `offset` does, or else the end. `None` if that is much further
    /// than `distance_max`.
    pub fn next_line_start(&self, offset: u64, distance_max: u64) -> io::Result<Option<u64>> {
        let (Some(mut start), mut window) = (offset.checked_sub(1), 512) else { return Ok(Some(0)) };
        while start < self.len() {
            let end = self.len().min(start + window);
            if let Some(newline) = memchr::memchr(b'\n', &self.read(start..end)?) {
                return Ok(Some(start + newline as u64 + 1));
            }
            if end - offset > distance_max {
                return Ok(None);
            }
            (start, window) = (end, WINDOW_BYTES.min(window * 4));
        }
        Ok(Some(self.len()))
    }

    /// Consecutive slices of the given lengths.
    pub fn split(&self, lengths: &[u64]) -> Vec<Data> {
        let mut end = 0;
        let next_slice = |length: &u64| {
            end += length;
            self.slice(end - length..end)
        };
        lengths.iter().map(next_slice).collect()
    }

    pub fn read_at(&self, offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        for (storage, part) in self.parts(offset..offset + buffer.len() as u64) {
            let (now, later) = buffer.split_at_mut((part.end - part.start) as usize);
            storage.read_at(part.start, now)?;
            buffer = later;
        }
        Ok(())
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_at(range.start, &mut bytes)?;
        Ok(bytes)
    }

    /// The bytes themselves, if they lie in one piece of memory.
    pub fn in_memory(&self) -> Option<&[u8]> {
        let [span] = &self.spans[..] else { return None };
        Some(&span.storage.in_memory()?[span.offset as usize..][..self.len() as usize])
    }

    /// How many stretches it has, if they all lie in named files.
    pub(crate) fn stretches_in_files(&self) -> Option<usize> {
        self.spans.iter().all(|span| span.storage.path().is_some()).then_some(self.spans.len())
    }

    /// Its stretches, each with where it lies if that is in a named file.
    pub fn stretches(&self) -> impl Iterator<Item = (Data, Option<Location>)> {
        let stretch = |(storage, part): (&Arc<dyn Storage>, Range<u64>)| {
            (Self::new(storage.clone(), part.clone()), storage.path().map(|path| (path.into(), part)))
        };
        self.parts(0..self.len()).map(stretch)
    }

    pub fn write_to(&self, writer: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let mut window = Vec::new();
        for (storage, part) in self.parts(0..self.len()) {
            if let Some(bytes) = storage.in_memory() {
                writer.write_all(&bytes[part.start as usize..part.end as usize])?;
                continue;
            }
            window.resize(self.len().min(WINDOW_BYTES) as usize, 0);
            for start in part.clone().step_by(WINDOW_BYTES as usize) {
                let window = &mut window[..(part.end - start).min(WINDOW_BYTES) as usize];
                storage.read_at(start, window)?;
                writer.write_all(window)?;
            }
        }
        Ok(())
    }

    pub fn into_reader(self) -> impl io::BufRead {
        io::BufReader::with_capacity(self.len().min(WINDOW_BYTES) as usize, Reader { data: self, position: 0 })
    }

    pub fn hash(&self) -> io::Result<Hash> {
        let mut hasher = blake3::Hasher::new();
        self.write_to(&mut hasher)?;
        Ok(hasher.finalize().into())
    }

    pub(crate) fn push(&mut self, storage: Arc<dyn Storage>, range: Range<u64>) {
        if !range.is_empty() {
            let place = self.len()..self.len() + (range.end - range.start);
            self.spans.push(Span { storage, offset: range.start, place });
        }
    }

    fn parts(&self, range: Range<u64>) -> impl Iterator<Item = (&Arc<dyn Storage>, Range<u64>)> {
        assert!(range.start <= range.end && range.end <= self.len(), "{range:?} is outside {} bytes", self.len());
        let first = self.spans.partition_point(|span| span.place.end <= range.start);
        self.spans[first..].iter().take_while(move |span| span.place.start < range.end).map(move |span| {
            let in_storage = |position: u64| span.offset + (position - span.place.start);
            (&span.storage, in_storage(range.start.max(span.place.start))..in_storage(range.end.min(span.place.end)))
        })
    }
}

struct Reader {
    data: Data,
    position: u64,
}

impl io::Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.data.len() - self.position).min(buffer.len() as u64);
        self.data.read_at(self.position, &mut buffer[..count as usize])?;
        self.position += count;
        Ok(count as usize)
    }
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        let range = 0..bytes.len() as u64;
        Self::new(Arc::new(bytes), range)
    }
}

impl FromIterator<Data> for Data {
    fn from_iter<I: IntoIterator<Item = Data>>(parts: I) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.append(part));
        whole
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_of_joined_data_hold_the_same_bytes_as_slices_of_one_vector() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts: Vec<Vec<u8>> = (0..30).map(|_| (0..random.usize(..9)).map(|_| random.u8(..)).collect()).collect();
        let whole = parts.concat();
        let data: Data = parts.into_iter().map(Data::from).collect();
        for start in 0..=whole.len() {
            for end in start..=whole.len() {
                let mut written = Vec::new();
                data.slice(start as u64..end as u64).write_to(&mut written).unwrap();
                assert_eq!(written, whole[start..end]);
                assert_eq!(data.read(start as u64..end as u64).unwrap(), whole[start..end]);
            }
        }
    }
}
