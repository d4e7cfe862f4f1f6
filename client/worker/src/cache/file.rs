//! The cache's files and folders, which go when nothing refers to them.

use super::seal::Seal;
use gleaner_core::{Data, FileOnDemand};
use parking_lot::Mutex;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

const REMOVAL_TRIES: u32 = 8;

/// A file or a folder. When dropped, it becomes a spare or is deleted.
pub struct CacheFile {
    path: PathBuf,
    spares: Arc<Spares>,
    /// False for a folder, and while a task's process may be writing to it.
    is_reusable: AtomicBool,
    /// Of a folder that is kept for later tasks.
    pub(super) seal: OnceLock<Seal>,
}

/// Files whose content is of no more use. Writing over one is much faster than deleting it and making another.
#[derive(Default)]
pub struct Spares(Mutex<Vec<(PathBuf, u64)>>);

impl CacheFile {
    pub(super) fn new(path: PathBuf, spares: Arc<Spares>) -> Arc<Self> {
        Arc::new(Self { path, spares, is_reusable: AtomicBool::new(false), seal: OnceLock::new() })
    }

    /// Evicting such a one would free nothing, and it would have to be fetched again.
    pub(super) fn is_folder_in_use(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1 && !self.is_reusable.load(Ordering::Relaxed)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn set_reusable(&self, is_reusable: bool) {
        self.is_reusable.store(is_reusable, Ordering::Relaxed);
    }

    pub fn data(&self, range: Range<u64>) -> Data {
        FileOnDemand::data(self.path.clone(), range)
    }
}

impl Drop for CacheFile {
    fn drop(&mut self) {
        if !*self.is_reusable.get_mut() {
            return remove_all(&self.path);
        }
        let bytes = fs::metadata(&self.path).map_or(0, |metadata| metadata.len());
        self.spares.0.lock().push((std::mem::take(&mut self.path), bytes));
    }
}

impl Spares {
    pub fn take(&self) -> Option<PathBuf> {
        self.0.lock().pop().map(|(path, _)| path)
    }

    pub fn delete_beyond(&self, bytes_max: u64) {
        let mut bytes = 0;
        self.0.lock().retain(|(path, length)| {
            bytes += (*length).max(1);
            if bytes > bytes_max {
                // What cannot be deleted now goes at the next start.
                let _ = fs::remove_file(path);
            }
            bytes <= bytes_max
        });
    }
}

/// Whatever cannot be deleted now goes at the next start.
pub fn remove_all(path: &Path) {
    let remove =
        || fs::remove_file(path).or_else(|_| gleaner_sandbox::empty_folder(path).and_then(|()| fs::remove_dir(path)));
    // A runner that is just ending may make one more file.
    for _ in 0..REMOVAL_TRIES {
        if !remove().is_err_and(|error| error.kind() == std::io::ErrorKind::DirectoryNotEmpty) {
            break;
        }
    }
}
