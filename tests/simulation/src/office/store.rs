//! A disk that never fails. It keeps the records, and none of the blocks' bytes.

use crate::records::Records;
use anyhow::Result;
use gleaner_catalog::{BlockFolder, PackFile, RecordStore};
use gleaner_scheduler::Change;
use std::cell::{Cell, RefCell};
use std::io;
use std::sync::Arc;

#[derive(Default)]
pub struct Store {
    records: RefCell<Records>,
    files_made: Cell<u64>,
}

struct Sink;

impl Store {
    pub fn bytes(&self) -> usize {
        self.records.borrow().0.iter().map(|(key, value)| key.len() + value.len()).sum()
    }
}

impl RecordStore for Store {
    fn with_prefix(&self, prefix: u8) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        Ok(self.records.borrow().with_prefix(prefix))
    }

    fn apply(&self, changes: Vec<Change>) -> Result<()> {
        self.records.borrow_mut().apply(changes);
        Ok(())
    }
}

impl BlockFolder for Store {
    fn create_pack(&self, _: u64) -> io::Result<(u64, Arc<dyn PackFile>)> {
        Ok((self.files_made.replace(self.files_made.get() + 1), Arc::new(Sink)))
    }

    fn sync_names(&self) -> io::Result<()> {
        Ok(())
    }
}

impl PackFile for Sink {
    fn append(&self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
