//! What the catalog needs of a disk.

use anyhow::Result;
use gleaner_core::{Block, decode};
use gleaner_scheduler::Change;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

/// Numbered files. Each block in one is its sections, and then the hash of each.
pub trait BlockFolder {
    /// A new file with room for this much, and its number.
    fn create_pack(&self, bytes: u64) -> io::Result<(u64, Arc<dyn PackFile>)>;

    /// Makes the names of new files durable.
    fn sync_names(&self) -> io::Result<()>;
}

pub trait PackFile: Send + Sync {
    fn append(&self, bytes: &[u8]) -> io::Result<()>;

    fn sync(&self) -> io::Result<()>;
}

pub trait RecordStore {
    /// The keys that start so and their values, in the order of the keys.
    fn with_prefix(&self, prefix: u8) -> Result<Vec<(Vec<u8>, Vec<u8>)>>;

    /// All of the changes survive a power cut, or none.
    fn apply(&self, changes: Vec<Change>) -> Result<()>;
}

#[derive(Clone)]
pub struct StoredBlock {
    pub block: Block,
    pub file: u64,
    /// Where it starts, in a file that it shares with other small blocks.
    pub offset: u64,
}

impl StoredBlock {
    pub fn from_record(key: &[u8], value: &[u8]) -> Result<Self> {
        let (id, (file, offset, section_bytes)) = (decode(&key[1..])?, decode(value)?);
        Ok(Self { block: Block { id, section_bytes }, file, offset })
    }

    /// Where the section lies in the file.
    pub fn range(&self, section: u32) -> Range<u64> {
        let (before, rest) = self.block.section_bytes.split_at(section as usize);
        let start = self.offset + before.iter().sum::<u64>();
        start..start + rest[0]
    }
}

impl PackFile for File {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        Write::write_all(&mut &*self, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
