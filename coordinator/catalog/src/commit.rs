//! The order of a commit: the blocks' bytes, their files' names, the records that name them, and last the deletions.

use crate::{BlockFolder, PackFile, RecordStore};
use anyhow::Result;
use gleaner_scheduler::Change;
use std::sync::Arc;

#[derive(Default)]
pub struct Unsaved {
    pub changes: Vec<Change>,
    pub(crate) has_new_files: bool,
    pub(crate) packs: Vec<Arc<dyn PackFile>>,
    pub(crate) doomed_files: Vec<u64>,
}

impl Unsaved {
    /// Makes all of it durable. Returns the files that no record names any longer, which may now be deleted.
    pub fn commit(self, files: &impl BlockFolder, records: &impl RecordStore) -> Result<Vec<u64>> {
        self.packs.iter().try_for_each(|pack| pack.sync())?;
        if self.has_new_files {
            files.sync_names()?;
        }
        if !self.changes.is_empty() {
            records.apply(self.changes)?;
        }
        Ok(self.doomed_files)
    }
}
