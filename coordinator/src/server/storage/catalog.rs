//! The catalog of blocks, on the real disk.

use super::block_files::BlockFiles;
use super::records::Records;
use anyhow::Result;
use gleaner_catalog::{BlockFolder, PackFile, RecordStore};
use gleaner_scheduler::Change;
use std::io;
use std::sync::Arc;

impl BlockFolder for BlockFiles {
    fn create_pack(&self, bytes: u64) -> io::Result<(u64, Arc<dyn PackFile>)> {
        let (number, file) = self.create(&[bytes])?.keep_open();
        Ok((number, Arc::new(file)))
    }

    fn sync_names(&self) -> io::Result<()> {
        BlockFiles::sync_names(self)
    }
}

impl RecordStore for Records {
    fn with_prefix(&self, prefix: u8) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        self.load_raw(prefix)
    }

    fn apply(&self, changes: Vec<Change>) -> Result<()> {
        self.commit(changes)
    }
}
