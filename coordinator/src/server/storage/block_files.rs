//! Blocks on the coordinator's disk. A file holds a block's sections, and then the hash of each.

use anyhow::{Context, Result};
pub use gleaner_catalog::StoredBlock;
use gleaner_core::units::MIB;
use gleaner_core::{Block, BlockId, Data, FileOnDemand, Hash, create_with_room, sync_folder};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

const HASH_BYTES: u64 = 32;
/// Blocks leave this much of the disk to the records, which must always be writable.
pub const RESERVED_BYTES: u64 = 16 * MIB;

/// Files are numbered, and not named by content, so that deleting one never races with receiving its twin.
pub struct BlockFiles {
    folder: PathBuf,
    next_number: AtomicU64,
}

/// Deleted when dropped, unless it has been kept.
pub struct NewFile {
    file: File,
    number: u64,
    path: tempfile::TempPath,
}

impl BlockFiles {
    /// Deletes every file that no record names.
    pub fn open(folder: PathBuf, named: &HashSet<u64>) -> Result<Self> {
        for entry in fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let entry = entry?;
            let number = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if number.is_some_and(|number| !named.contains(&number)) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(Self { folder, next_number: AtomicU64::new(named.iter().max().map_or(0, |last| last + 1)) })
    }

    /// Deletes nothing.
    pub fn for_reading(folder: PathBuf) -> Self {
        Self { folder, next_number: AtomicU64::new(u64::MAX) }
    }

    pub fn create(&self, section_bytes: &[u64]) -> io::Result<NewFile> {
        let bytes =
            section_bytes.iter().fold(0, |sum: u64, bytes| sum.saturating_add(*bytes).saturating_add(HASH_BYTES));
        if fs4::available_space(&self.folder)? < bytes.saturating_add(RESERVED_BYTES) {
            return Err(io::Error::new(ErrorKind::StorageFull, "its disk is full"));
        }
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        let path = tempfile::TempPath::try_from_path(self.path(number))?;
        Ok(NewFile { file: create_with_room(&path, bytes)?, number, path })
    }

    pub fn section(&self, stored: &StoredBlock, section: u32) -> Data {
        FileOnDemand::data(self.path(stored.file), stored.range(section))
    }

    /// Tells the system that the section will not be read again, so that its memory caches what will be.
    pub fn done_with(&self, stored: &StoredBlock, section: u32) {
        let Range { start, end } = stored.range(section);
        #[cfg(target_os = "linux")]
        if let (Ok(file), Some(length)) = (File::open(self.path(stored.file)), std::num::NonZero::new(end - start)) {
            let _ = rustix::fs::fadvise(file, start, Some(length), rustix::fs::Advice::DontNeed);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = (start, end);
    }

    pub fn section_hash(&self, stored: &StoredBlock, section: u32) -> io::Result<Hash> {
        let start = stored.offset + stored.block.section_bytes.iter().sum::<u64>() + u64::from(section) * HASH_BYTES;
        let mut hash = Hash([0; 32]);
        FileOnDemand::data(self.path(stored.file), start..start + HASH_BYTES).read_at(0, &mut hash.0)?;
        Ok(hash)
    }

    /// Reads the whole block. An error means that this process is short of something, and says nothing of the block.
    pub fn is_intact(&self, stored: &StoredBlock) -> io::Result<bool> {
        let compare = || {
            let (mut actual, mut recorded) = (Vec::new(), Vec::new());
            for piece in stored.block.pieces() {
                actual.push(self.section(stored, piece.section).hash()?);
                recorded.push(self.section_hash(stored, piece.section)?);
            }
            io::Result::Ok(actual == recorded && BlockId::of_sections(&actual) == stored.block.id)
        };
        // If the folder can be opened, then descriptors and memory are not what was lacking.
        compare().or_else(|_| fs::read_dir(&self.folder).map(|_| false))
    }

    /// Makes the names of new files durable.
    pub fn sync_names(&self) -> io::Result<()> {
        sync_folder(&self.folder)
    }

    pub fn path(&self, number: u64) -> PathBuf {
        self.folder.join(number.to_string())
    }
}

impl NewFile {
    /// Makes the content durable.
    pub fn seal(&mut self, hashes: &[Hash]) -> io::Result<()> {
        self.file.write_all(&hashes.iter().flat_map(|hash| hash.0).collect::<Vec<u8>>())?;
        self.file.sync_all()
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    pub fn keep(mut self, block: Block) -> StoredBlock {
        self.path.disable_cleanup(true);
        StoredBlock { block, file: self.number, offset: 0 }
    }

    /// For a file that is filled later.
    pub fn keep_open(mut self) -> (u64, File) {
        self.path.disable_cleanup(true);
        (self.number, self.file)
    }
}
