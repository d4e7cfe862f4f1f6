//! A folder of results that is filled out of sight, and then given its name.

use super::hideout::{Hideout, remove_abandoned};
use crate::interrupt;
use anyhow::{Context, Result, ensure};
use gleaner_core::bad_input;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub struct StagedFolder {
    pub target: PathBuf,
    /// Holds `new`, and while it is published, `old`.
    staging: Hideout,
}

impl StagedFolder {
    pub fn create(target: &Path) -> Result<Self> {
        let unwritable = |error: io::Error| bad_input!("cannot write {}: {error}", target.display());
        let whole = std::path::absolute(target).map_err(unwritable)?;
        let beside = whole.ancestors().find(|folder| folder.exists()).unwrap_or(&whole);
        // An earlier command staged beside the target if that did not exist yet.
        whole.parent().filter(|_| beside == whole).into_iter().for_each(remove_abandoned);
        let staging = Hideout::create_in(beside).map_err(unwritable)?;
        fs::create_dir(staging.path().join("new")).map_err(unwritable)?;
        Ok(Self { target: whole, staging })
    }

    pub fn path(&self) -> PathBuf {
        self.staging.path().join("new")
    }

    /// If the target exists, the new entries join it, in place of those that `earlier_results` lists there.
    pub fn publish(mut self, earlier_results: impl FnOnce(&Path) -> io::Result<Vec<PathBuf>>) -> Result<()> {
        let (new, old) = (self.path(), self.staging.path().join("old"));
        let publish = || {
            let _uninterrupted = interrupt::arrangements();
            if !self.target.exists() {
                fs::create_dir_all(self.target.parent().unwrap_or(&self.target))?;
                return Ok(fs::rename(&new, &self.target)?);
            }
            let (earlier, entries) = (earlier_results(&self.target)?, new.read_dir()?.collect::<io::Result<Vec<_>>>()?);
            let replaced: std::collections::HashSet<&PathBuf> = earlier.iter().collect();
            for path in entries.iter().map(|entry| self.target.join(entry.file_name())) {
                ensure!(replaced.contains(&path) || !path.exists(), "{} is in the way", path.display());
            }
            fs::create_dir(&old)?;
            earlier.iter().try_for_each(|path| fs::rename(path, old.join(path.file_name().unwrap_or_default())))?;
            Ok(entries.iter().try_for_each(|entry| fs::rename(entry.path(), self.target.join(entry.file_name())))?)
        };
        let published = publish();
        if published.is_err() {
            // The work that went into them is not thrown away.
            self.staging.keep();
        }
        published
            .with_context(|| format!("cannot write {}, so the results are in {}", self.target.display(), new.display()))
    }
}
