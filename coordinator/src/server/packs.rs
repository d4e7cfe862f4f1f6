//! Small blocks share a file, so that one sync serves all of those in a commit.

use super::block_files::{BlockFiles, StoredBlock};
use gleaner_core::units::MIB;
use gleaner_core::{Block, Hash};
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

/// A pack goes only when all of its blocks have, so it is kept small.
const PACK_BYTES: u64 = 4 * MIB;

#[derive(Default)]
pub struct Packs {
    open: Option<Pack>,
    /// What must be synced before the next commit.
    pub unsynced: Vec<Arc<File>>,
}

struct Pack {
    number: u64,
    file: Arc<File>,
    bytes: u64,
}

impl Packs {
    pub fn append(
        &mut self,
        files: &BlockFiles,
        block: Block,
        sections: &[Vec<u8>],
        hashes: &[Hash],
    ) -> io::Result<StoredBlock> {
        // A pack that a write has failed on is not written to again.
        let mut pack = match self.open.take().filter(|pack| pack.bytes < PACK_BYTES) {
            Some(pack) => pack,
            None => {
                let (number, file) = files.create(&[PACK_BYTES])?.keep_open();
                Pack { number, file: file.into(), bytes: 0 }
            }
        };
        let mut content = sections.concat();
        content.extend(hashes.iter().flat_map(|hash| hash.0));
        (&*pack.file).write_all(&content)?;
        if !self.unsynced.last().is_some_and(|last| Arc::ptr_eq(last, &pack.file)) {
            self.unsynced.push(pack.file.clone());
        }
        let stored = StoredBlock { block, file: pack.number, offset: pack.bytes };
        pack.bytes += content.len() as u64;
        self.open = Some(pack);
        Ok(stored)
    }

    /// The file is about to be deleted.
    pub fn retire(&mut self, number: u64) {
        self.open.take_if(|pack| pack.number == number);
    }
}
