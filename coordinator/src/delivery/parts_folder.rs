//! A Streaming job's output folder, as Hadoop lays it out.

use super::layout::{SUCCESS_NAME, part_name};
use crate::files::{StagedFolder, is_standard_stream};
use anyhow::{Context, Result};
use gleaner_core::{Data, bad_input};
use gleaner_scheduler::bags::PartFiles;
use std::fs::File;
use std::path::{Path, PathBuf};

pub struct PartsFolder {
    folder: StagedFolder,
    files: PartFiles,
    taken: u32,
}

impl PartsFolder {
    pub fn create(target: &Path, files: PartFiles) -> Result<Self> {
        if is_standard_stream(target) {
            return Err(bad_input!("the result is a folder of parts, so it needs a folder's name"));
        }
        if target.symlink_metadata().is_ok() {
            return Err(bad_input!(
                "the output folder {} already exists; remove it, or name another",
                target.display()
            ));
        }
        Ok(Self { folder: StagedFolder::create(target)?, files, taken: 0 })
    }

    pub fn take(&mut self, part: &Data) -> Result<()> {
        let written = self.next_file(part.len())?.map_or(Ok(()), |(mut file, _)| part.write_to(&mut file));
        written.with_context(|| format!("cannot write to {}", self.folder.target.display()))
    }

    /// `None` if a part of this size gets no file.
    pub(super) fn next_file(&mut self, bytes: u64) -> Result<Option<(File, PathBuf)>> {
        let path = part_name(&self.files, self.taken, bytes).map(|name| self.folder.path().join(name));
        self.taken += 1;
        let file = path.map(|path| File::create_new(&path).map(|file| (file, path))).transpose();
        file.with_context(|| format!("cannot write to {}", self.folder.target.display()))
    }

    pub fn publish(self) -> Result<()> {
        File::create_new(self.folder.path().join(SUCCESS_NAME))?;
        self.folder.publish(|_| Ok(Vec::new()))
    }
}
