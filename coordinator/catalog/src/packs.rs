//! Small blocks share a file, so that one sync serves all of those in a commit.

use crate::{BlockFolder, PackFile, StoredBlock};
use gleaner_core::units::MIB;
use gleaner_core::{Block, Hash};
use std::io;
use std::sync::Arc;

/// A pack goes only when all of its blocks have, so it is kept small.
const PACK_BYTES: u64 = 4 * MIB;

#[derive(Default)]
pub struct Packs {
    open: Option<Pack>,
    /// What must be synced before the next commit.
    pub unsynced: Vec<Arc<dyn PackFile>>,
}

struct Pack {
    number: u64,
    file: Arc<dyn PackFile>,
    bytes: u64,
}

impl Packs {
    pub fn append(
        &mut self,
        files: &impl BlockFolder,
        block: Block,
        sections: &[Vec<u8>],
        hashes: &[Hash],
        doomed_files: &mut Vec<u64>,
    ) -> io::Result<StoredBlock> {
        // A pack that a write has failed on is not written to again.
        let mut pack = match self.open.take().filter(|pack| pack.bytes < PACK_BYTES) {
            Some(pack) => pack,
            None => {
                let (number, file) = files.create_pack(PACK_BYTES)?;
                Pack { number, file, bytes: 0 }
            }
        };
        let mut content = sections.concat();
        content.extend(hashes.iter().flat_map(|hash| hash.0));
        // Otherwise a pack goes with its last block, and this one will never have a first.
        pack.file.append(&content).inspect_err(|_| doomed_files.extend((pack.bytes == 0).then_some(pack.number)))?;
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
