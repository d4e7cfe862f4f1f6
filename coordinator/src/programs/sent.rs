//! The files that came with a net from a browser. They are all that the coordinator may read or ship for it.

use anyhow::Result;
use gleaner_core::{bad_input, create_file};
use gleaner_editor::Folder;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A net can name one folder any number of times.
const NAMED_FILES_MAX: usize = 10_000;

/// Lies in a private folder of plain files, which goes when this is dropped.
pub struct SentFiles {
    folder: Folder,
    root: PathBuf,
    _holder: TempDir,
    named_files: usize,
    /// What the command line would print.
    pub notes: Vec<String>,
}

impl SentFiles {
    pub fn write(folder: Folder) -> Result<Self> {
        let holder = crate::site::new_shared_folder()?;
        let root = holder.path().canonicalize()?.join("files");
        for (name, bytes) in folder.files() {
            let path = root.join(name);
            path.parent().map(std::fs::create_dir_all).transpose()?;
            create_file(&path, super::executable::looks_executable(bytes))?.write_all(bytes)?;
        }
        Ok(Self { folder, root, _holder: holder, named_files: 0, notes: Vec::new() })
    }

    pub fn locate(&mut self, path: &Path) -> Result<PathBuf> {
        let (name, files) = self.folder.find(path)?;
        self.named_files += files;
        if self.named_files > NAMED_FILES_MAX {
            return Err(bad_input!("the net names more than {NAMED_FILES_MAX} files: use `gleaner flow run`"));
        }
        Ok(self.root.join(name))
    }

    pub fn peek(&self, path: &Path) -> Option<PathBuf> {
        self.folder.find(path).ok().map(|(name, _)| self.root.join(name))
    }

    /// A path or a message, without the private folder.
    pub fn as_sent(&self, text: &str) -> String {
        let root = self.root.display().to_string();
        text.replace(&format!("{root}{}", std::path::MAIN_SEPARATOR), "").replace(&root, ".")
    }
}
