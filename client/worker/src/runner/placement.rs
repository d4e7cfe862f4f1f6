//! Putting shipped files into a task's folder.
//!
//! They are real copies, so that every tool sees plain files and no task can harm an original. A copy that a task
//! leaves unchanged is set aside for the runner's next task, so a file is copied once for each core. On the
//! user's own machines a few more are kept, since pairs come back to each file.

use super::scaffold::Scaffold;
use crate::link::link;
use anyhow::{Context, Result, ensure};
use gleaner_core::{Data, Mount, Origin, create_file, create_private_folder, holdable_name, is_executable};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

const SPARE_BYTES_MAX: u64 = 256 << 20;
const SPARE_COPIES_MAX: usize = 32;

pub struct Placement {
    stash_folder: PathBuf,
    /// On a grid, a link among the shipped files could name anything on this PC, and the disk has a quota.
    is_users_own: bool,
    /// Each is named by its number, so the highest is the latest.
    stashed: HashMap<Original, u64>,
    /// A token's file has no original, since no later task would want it.
    placed: Vec<(Option<Original>, PathBuf, Stamp)>,
    files_stashed: u64,
    scaffold: Scaffold,
}

type Original = (PathBuf, Stamp);

#[derive(PartialEq, Eq, Hash)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// On Unix: the inode, its mode, and when it last changed. On Windows: its birth and its attributes.
    inode: (u64, u32, i64, i64),
}

impl Placement {
    pub fn new(stash_folder: PathBuf, is_users_own: bool) -> Result<Self> {
        create_private_folder(&stash_folder)?;
        let scaffold = Scaffold::new(stash_folder.join("folders"));
        Ok(Self { stash_folder, is_users_own, stashed: HashMap::new(), placed: Vec::new(), files_stashed: 0, scaffold })
    }

    /// Returns how many bytes the folder then holds. An environment, and a file's second name, are only links.
    pub fn place<'a>(
        &mut self,
        folder: &Path,
        mounts: impl Iterator<Item = (&'a Mount, &'a Option<PathBuf>)>,
        inputs: &[Data],
    ) -> Result<u64> {
        self.placed.clear();
        let mut aliases = Vec::new();
        for (mount, source) in mounts {
            let mut names = mount.names.iter();
            if let (Origin::Content { input, is_executable }, Some(name)) = (&mount.origin, mount.names.first()) {
                let target =
                    self.free_path(folder, name)?.with_context(|| format!("two files would be called {name}"))?;
                let content = inputs.get(*input as usize).context("a file is not among the task's inputs")?;
                write_file(content, *is_executable, &target).with_context(|| format!("cannot write {name}"))?;
                self.placed.push((None, target.clone(), Stamp::of(&target.symlink_metadata()?)));
            }
            let Some(source) = source else { continue };
            if mount.is_environment {
                aliases.extend(names.map(|name| (name, source.clone())));
            } else if let Some(target) = names.next().map(|name| self.free_path(folder, name)).transpose()?.flatten() {
                self.copy_tree(source, &target).with_context(|| format!("cannot copy {}", mount.names[0]))?;
                aliases.extend(names.map(|name| (name, target.clone())));
            }
        }
        for (name, target) in aliases {
            // A junction cannot lead to a network drive, and some disks hold no links at all.
            if let Some(path) = self.free_path(folder, name)?
                && link(&target, &path).is_err()
            {
                self.copy_tree(&target, &path).with_context(|| format!("cannot copy {name}"))?;
            }
        }
        self.thin_stash()?;
        Ok(self.placed.iter().map(|(.., stamp)| stamp.bytes).sum())
    }

    /// What the task has changed stays, as part of its result.
    pub fn take_back(&mut self) {
        for (original, path, stamp) in std::mem::take(&mut self.placed) {
            if path.symlink_metadata().is_ok_and(|now| Stamp::of(&now) == stamp) {
                let Some(original) = original else {
                    let _ = fs::remove_file(path);
                    continue;
                };
                self.files_stashed += 1;
                if fs::rename(path, self.stash_path(self.files_stashed)).is_ok() {
                    let replaced = self.stashed.insert(original, self.files_stashed);
                    let _ = replaced.map(|number| fs::remove_file(self.stash_path(number)));
                }
            }
        }
        // A folder could carry an attribute from one user's task to another's.
        if self.is_users_own {
            self.scaffold.take_down();
        }
    }

    /// Of the copies that this task does not use, keeps the latest that fit.
    fn thin_stash(&mut self) -> io::Result<()> {
        let (mut spares, mut bytes) = (Vec::from_iter(self.stashed.drain()), 0);
        spares.sort_unstable_by_key(|(_, number)| Reverse(*number));
        for (original, number) in spares {
            bytes += original.1.bytes;
            if self.is_users_own && bytes <= SPARE_BYTES_MAX && self.stashed.len() < SPARE_COPIES_MAX {
                self.stashed.insert(original, number);
            } else {
                fs::remove_file(self.stash_path(number))?;
            }
        }
        Ok(())
    }

    /// Makes the folders above the name, which is someone else's and so is never followed through a link.
    /// `None` if it is taken.
    fn free_path(&mut self, folder: &Path, name: &str) -> Result<Option<PathBuf>> {
        let parts = Path::new(name).components();
        ensure!(parts.clone().all(|part| matches!(part, Component::Normal(_))), "{name} is not a plain name");
        ensure!(holdable_name(name) == name, "Windows cannot hold the name {name}");
        let mut path = folder.to_owned();
        for (depth, part) in parts.enumerate() {
            match path.symlink_metadata() {
                Ok(found) if !found.is_dir() => return Ok(None),
                Ok(_) => {}
                Err(_) if depth == 1 => self.scaffold.raise(&path, Path::new(name).parent().expect("it has parts"))?,
                Err(_) => fs::create_dir(&path)?,
            }
            path.push(part);
        }
        Ok(path.symlink_metadata().is_err().then_some(path))
    }

    fn stash_path(&self, number: u64) -> PathBuf {
        self.stash_folder.join(number.to_string())
    }

    fn copy_tree(&mut self, source: &Path, target: &Path) -> Result<()> {
        for entry in walkdir::WalkDir::new(source).follow_links(self.is_users_own).follow_root_links(self.is_users_own)
        {
            let entry = entry?;
            let path: PathBuf = target.iter().chain(entry.path().strip_prefix(source)?).collect();
            if entry.file_type().is_dir() {
                fs::create_dir(path)?;
            } else if entry.file_type().is_file() {
                let metadata = entry.metadata()?;
                let original = (entry.into_path(), Stamp::of(&metadata));
                match self.stashed.remove(&original) {
                    Some(number) => fs::rename(self.stash_path(number), &path)?,
                    None => copy_file(&original.0, &metadata, &path)?,
                }
                let stamp = Stamp::of(&path.symlink_metadata()?);
                self.placed.push((Some(original), path, stamp));
            }
        }
        Ok(())
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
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
        Self { bytes: metadata.len(), modified: metadata.modified().ok(), inode }
    }
}

/// The copy keeps the original's time, which any write then changes.
fn copy_file(source: &Path, metadata: &Metadata, path: &Path) -> io::Result<()> {
    let mut copy = create_file(path, is_executable(metadata))?;
    io::copy(&mut File::open(source)?, &mut copy)?;
    copy.set_modified(metadata.modified()?)
}

/// It is dated a little back, because the clock of file times is too coarse to show a write that follows at once.
fn write_file(content: &Data, is_executable: bool, path: &Path) -> io::Result<()> {
    let mut file = create_file(path, is_executable)?;
    content.write_to(&mut file)?;
    file.set_modified(SystemTime::now() - Duration::from_secs(2))
}
