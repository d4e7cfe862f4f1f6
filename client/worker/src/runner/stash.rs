//! The files that a runner's tasks have left unchanged.
//!
//! One serves again as the same copy, or else is overwritten with another. That is much faster than a new file, since it
//! has its inode and its pages, which are still in the processor's cache.

use gleaner_core::{create_file, is_executable};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const SPARE_BYTES_MAX: u64 = 256 << 20;
const SPARE_COPIES_MAX: usize = 32;

pub struct Stash {
    folder: PathBuf,
    copies: HashMap<Original, Stashed>,
    /// To be overwritten or removed.
    unwanted: Vec<Stashed>,
    spares: Spares,
    /// On a grid a file could carry an attribute from one user's task to another's, and the disk has a quota.
    is_users_own: bool,
    files_stashed: u64,
}

pub type Original = (PathBuf, Stamp);

#[derive(PartialEq, Eq, Hash)]
pub struct Stamp {
    pub bytes: u64,
    is_executable: bool,
    modified: Option<SystemTime>,
    /// On Unix: the inode, its mode, and when it last changed. On Windows: its birth and its attributes.
    inode: (u64, u32, i64, i64),
}

struct Stashed {
    /// Its name. The highest is the latest.
    number: u64,
    is_executable: bool,
}

/// Whether copies are kept that the next task does not use. Pairs come back to each file, and a sweep never does.
enum Spares {
    /// Not until one of these, which were given up lately, is needed again.
    NotYet(VecDeque<Original>),
    Kept,
}

impl Stash {
    pub fn new(folder: PathBuf, is_users_own: bool) -> Self {
        let spares = Spares::NotYet(VecDeque::new());
        Self { folder, copies: HashMap::new(), unwanted: Vec::new(), spares, is_users_own, files_stashed: 0 }
    }

    /// Takes a file away. A token's has no original, since no later task would want it.
    pub fn put(&mut self, original: Option<Original>, path: &Path, stamp: &Stamp) {
        if original.is_none() && !self.is_users_own {
            let _ = fs::remove_file(path);
            return;
        }
        self.files_stashed += 1;
        let stashed = Stashed { number: self.files_stashed, is_executable: stamp.is_executable };
        if fs::rename(path, self.path(&stashed)).is_ok() {
            self.unwanted.extend(match original {
                Some(original) => self.copies.insert(original, stashed),
                None => Some(stashed),
            });
        }
    }

    /// Gives up the copies from elsewhere than these files and folders, but for the latest spares that fit.
    pub fn prepare_for(&mut self, sources: &HashSet<&Path>) {
        let is_unused = |(path, _): &Original, _: &mut Stashed| !path.ancestors().any(|it| sources.contains(it));
        let mut unused = Vec::from_iter(self.copies.extract_if(is_unused));
        unused.sort_unstable_by_key(|(_, stashed)| Reverse(stashed.number));
        let mut bytes = 0;
        for (count, (original, stashed)) in unused.into_iter().enumerate() {
            bytes += original.1.bytes;
            match &mut self.spares {
                Spares::Kept if bytes <= SPARE_BYTES_MAX && count < SPARE_COPIES_MAX => {
                    self.copies.insert(original, stashed);
                    continue;
                }
                Spares::NotYet(given_up) if self.is_users_own => {
                    given_up.push_front(original);
                    given_up.truncate(SPARE_COPIES_MAX);
                }
                _ => {}
            }
            self.unwanted.push(stashed);
        }
    }

    /// Moves the original's copy to `path`, if there is one.
    pub fn take(&mut self, original: &Original, path: &Path) -> io::Result<bool> {
        if matches!(&self.spares, Spares::NotYet(given_up) if given_up.contains(original)) {
            self.spares = Spares::Kept;
        }
        self.copies.remove(original).map_or(Ok(false), |copy| fs::rename(self.path(&copy), path).map(|()| true))
    }

    /// Makes a file with only what `fill` writes, which returns how many bytes that is.
    pub fn write(
        &mut self,
        path: &Path,
        is_executable: bool,
        modified: SystemTime,
        fill: impl FnOnce(&mut File) -> io::Result<u64>,
    ) -> io::Result<()> {
        let mut file = match self.unwanted.pop_if(|it| self.is_users_own && it.is_executable == is_executable) {
            Some(unwanted) => {
                fs::rename(self.path(&unwanted), path)?;
                File::options().write(true).open(path)?
            }
            None => create_file(path, is_executable)?,
        };
        let bytes = fill(&mut file)?;
        if file.metadata()?.len() > bytes {
            file.set_len(bytes)?;
        }
        file.set_modified(modified)
    }

    pub fn drop_unwanted(&mut self) -> io::Result<()> {
        std::mem::take(&mut self.unwanted).iter().try_for_each(|unwanted| fs::remove_file(self.path(unwanted)))
    }

    fn path(&self, stashed: &Stashed) -> PathBuf {
        self.folder.join(stashed.number.to_string())
    }
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.mode(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(windows)]
        let inode = {
            use std::os::windows::fs::MetadataExt;
            (metadata.creation_time(), metadata.file_attributes(), 0, 0)
        };
        Self {
            bytes: metadata.len(),
            is_executable: is_executable(metadata),
            modified: metadata.modified().ok(),
            inode,
        }
    }
}
