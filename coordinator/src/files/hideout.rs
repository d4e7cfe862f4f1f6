//! The hidden folder in which an output is staged. If its command is killed, the next one removes it.

use crate::interrupt;
use gleaner_core::machine;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use tempfile::TempDir;

pub struct Hideout {
    /// Closed first, since Windows may keep a folder that holds an open file.
    _claim: File,
    folder: TempDir,
}

impl Hideout {
    pub fn create_in(parent: &Path) -> io::Result<Self> {
        remove_abandoned(parent);
        let folder = interrupt::private_folder_in(parent)?;
        // It gets its name only once it is locked.
        let claim = File::create_new(folder.path().join("claim"))?;
        if claim.try_lock().is_ok() {
            fs::rename(folder.path().join("claim"), folder.path().join(claim_name()))?;
        }
        Ok(Self { _claim: claim, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves it to the user: neither this command nor a later one removes it.
    pub fn keep(&mut self) {
        self.folder.disable_cleanup(true);
        let _ = fs::remove_file(self.path().join(claim_name()));
    }
}

/// A lock on a shared file system may not show on other machines, so each removes only its own.
fn claim_name() -> String {
    format!("claim-{}", machine::host_name())
}

/// Removes those that killed commands have left.
pub fn remove_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_free = || {
            File::options()
                .write(true)
                .open(entry.path().join(claim_name()))
                .is_ok_and(|claim| claim.try_lock().is_ok())
        };
        if entry.file_name().as_encoded_bytes().starts_with(b".gleaner-") && is_free() {
            gleaner_worker::remove_all(&entry.path());
        }
    }
}
