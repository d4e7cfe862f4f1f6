//! The coordinator's disk. Syncs and commits take effect one at a time, so that power can fail between any two.

use crate::records::Records;
use anyhow::Result;
use fastrand::Rng;
use gleaner_catalog::{BlockFolder, PackFile, RecordStore, StoredBlock};
use gleaner_core::{Block, BlockId, Hash};
use gleaner_scheduler::Change;
use parking_lot::{Mutex, MutexGuard};
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::Arc;

/// The bytes of each of a block's sections.
pub type Sections = Vec<Vec<u8>>;

#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<Contents>>);

#[derive(Default)]
pub struct Contents {
    pub files: BTreeMap<u64, File>,
    pub next_file: u64,
    pub records: Records,
    pub is_full: bool,
    /// As on a file system that does not honour reserved room.
    pub fails_next_append: bool,
    pending: VecDeque<Write>,
}

#[derive(Default)]
pub struct File {
    pub bytes: Vec<u8>,
    pub is_damaged: bool,
    synced_bytes: usize,
    has_durable_name: bool,
}

enum Write {
    Sync(u64),
    SyncNames,
    Records(Vec<Change>),
}

#[derive(Debug, PartialEq)]
pub enum Written {
    Bytes,
    Names,
    Records,
}

pub fn describe(sections: &Sections) -> Block {
    let hashes = Vec::from_iter(sections.iter().map(|section| Hash::of(section)));
    Block { id: BlockId::of_sections(&hashes), section_bytes: sections.iter().map(|it| it.len() as u64).collect() }
}

impl Disk {
    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock()
    }

    /// Gives each block a file of its own, whose content is durable but whose name is not. `None` if the disk is full.
    pub fn receive(&self, blocks: &[Sections]) -> Option<Vec<StoredBlock>> {
        let store = |sections: &Sections| {
            let bytes = sections.concat();
            let file = self.create(File { synced_bytes: bytes.len(), bytes, ..File::default() }).ok()?;
            Some(StoredBlock { block: describe(sections), file, offset: 0 })
        };
        blocks.iter().map(store).collect()
    }

    /// `None` if it is missing or damaged.
    pub fn read(&self, stored: &StoredBlock) -> Option<Sections> {
        let contents = self.contents();
        let bytes = &contents.files.get(&stored.file)?.bytes;
        let ranges = stored.block.pieces().map(|piece| stored.range(piece.section));
        let sections = ranges.map(|range| Some(bytes.get(range.start as usize..range.end as usize)?.to_vec()));
        sections.collect::<Option<Sections>>().filter(|sections| describe(sections) == stored.block)
    }

    /// Carries out the oldest write that has been asked for.
    pub fn work(&self) -> Option<Written> {
        let Contents { files, records, pending, .. } = &mut *self.contents();
        Some(match pending.pop_front()? {
            Write::Sync(file) => {
                files.get_mut(&file).into_iter().for_each(|file| file.synced_bytes = file.bytes.len());
                Written::Bytes
            }
            Write::SyncNames => {
                files.values_mut().for_each(|file| file.has_durable_name = true);
                Written::Names
            }
            Write::Records(changes) => {
                records.apply(changes);
                Written::Records
            }
        })
    }

    pub fn abandon_writes(&self) {
        self.contents().pending.clear();
    }

    /// Of what was not synced, any part may survive.
    pub fn lose_power(&self, random: &mut Rng) {
        self.contents().files.retain(|_, file| {
            file.bytes.truncate(random.usize(file.synced_bytes..=file.bytes.len()));
            (file.synced_bytes, file.has_durable_name) = (file.bytes.len(), file.has_durable_name || random.bool());
            file.has_durable_name
        });
    }

    fn create(&self, file: File) -> io::Result<u64> {
        let mut contents = self.contents();
        if contents.is_full {
            return Err(ErrorKind::StorageFull.into());
        }
        let number = contents.next_file;
        contents.next_file += 1;
        contents.files.insert(number, file);
        Ok(number)
    }
}

impl BlockFolder for Disk {
    fn create_pack(&self, _: u64) -> io::Result<(u64, Arc<dyn PackFile>)> {
        let number = self.create(File::default())?;
        Ok((number, Arc::new(Pack { disk: self.clone(), number })))
    }

    fn sync_names(&self) -> io::Result<()> {
        self.contents().pending.push_back(Write::SyncNames);
        Ok(())
    }
}

impl RecordStore for Disk {
    fn with_prefix(&self, prefix: u8) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        Ok(self.contents().records.with_prefix(prefix))
    }

    fn apply(&self, changes: Vec<Change>) -> Result<()> {
        self.contents().pending.push_back(Write::Records(changes));
        Ok(())
    }
}

struct Pack {
    disk: Disk,
    number: u64,
}

impl PackFile for Pack {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut contents = self.disk.contents();
        let fails = std::mem::take(&mut contents.fails_next_append);
        // An open file can still be written when it has been deleted.
        if let Some(file) = contents.files.get_mut(&self.number) {
            file.bytes.extend(&bytes[..if fails { bytes.len() / 2 } else { bytes.len() }]);
        }
        if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.contents().pending.push_back(Write::Sync(self.number));
        Ok(())
    }
}
