//! Getting at the records of a store that does not open, by reading sled's log alone.

use super::{Records, generations};
use anyhow::Result;
use gleaner_core::create_private_folder;
use std::path::{Path, PathBuf};

/// sled makes its other files again from these.
const PRIMARY_FILES: [&str; 3] = ["db", "values", "witness"];

impl Records {
    /// Like [`Self::open_despite_loss`], on a copy in `scratch`.
    pub fn salvage(folder: &Path, scratch: &Path) -> Result<(Self, Option<String>)> {
        let (damaged, copy) = (folder.join(generations(folder)?.0.to_string()), scratch.join("0"));
        create_private_folder(&copy)?;
        for name in PRIMARY_FILES {
            std::fs::copy(damaged.join(name), copy.join(name))?;
        }
        Self::open_despite_loss(scratch)
    }

    /// Makes these the records of the store in the folder. Returns the files that it had, which its next start deletes.
    pub fn supersede(&self, folder: &Path) -> Result<PathBuf> {
        let number = generations(folder)?.0;
        let next = folder.join((number + 1).to_string());
        gleaner_worker::remove_all(&next);
        self.copy(next, |_, _| folder.join(number.to_string()))
    }
}
