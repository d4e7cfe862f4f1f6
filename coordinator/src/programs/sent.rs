//! The files that came with a net from a browser. They are all that the coordinator may read or ship for it.

use super::Shipper;
use anyhow::Result;
use gleaner_core::{bad_input, create_file, say};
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
            create_file(&path, super::file_type::looks_executable(bytes))?.write_all(bytes)?;
        }
        Ok(Self { folder, root, _holder: holder, named_files: 0, notes: Vec::new() })
    }

    fn locate(&mut self, path: &Path) -> Result<PathBuf> {
        let (name, files) = self.folder.find(path)?;
        self.named_files += files;
        if self.named_files > NAMED_FILES_MAX {
            return Err(bad_input!("the net names more than {NAMED_FILES_MAX} files: use `gleaner flow run`"));
        }
        Ok(self.root.join(name))
    }

    fn peek(&self, path: &Path) -> Option<PathBuf> {
        self.folder.find(path).ok().map(|(name, _)| self.root.join(name))
    }

    /// A path or a message, without the private folder.
    pub fn as_sent(&self, text: &str) -> String {
        let root = self.root.display().to_string();
        text.replace(&format!("{root}{}", std::path::MAIN_SEPARATOR), "").replace(&root, ".")
    }
}

impl Shipper {
    /// Where a path that starts from `folder` lies on this machine.
    pub fn locate(&mut self, folder: &Path, path: &Path) -> Result<PathBuf> {
        self.sent.as_mut().map_or(Ok(folder.join(path)), |sent| sent.locate(&folder.join(path)))
    }

    /// Likewise, for a word that may or may not name a file.
    pub fn file_named(&self, folder: &Path, word: &Path) -> Option<PathBuf> {
        let path = folder.join(word);
        self.sent.as_ref().map_or(Some(path.clone()), |sent| sent.peek(&path)).filter(|path| path.is_file())
    }

    /// Refuses what only the submitter's own machine may do.
    pub fn require_own_machine(&self, action: &str) -> Result<()> {
        match self.sent {
            Some(_) => Err(bad_input!("the dashboard cannot {action}: save the net, and use `gleaner flow run` on it")),
            None => Ok(()),
        }
    }

    pub fn note(&mut self, note: String) {
        match &mut self.sent {
            Some(sent) => sent.notes.push(note),
            None => say!("{note}"),
        }
    }

    pub(super) fn source_of(&self, path: &Path) -> Result<String> {
        let whole = path.canonicalize()?.display().to_string();
        Ok(self.sent.as_ref().map(|sent| sent.as_sent(&whole)).unwrap_or(whole))
    }
}
