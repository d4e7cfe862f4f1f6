//! Putting shipped files into a task's folder.
//!
//! They are real copies, so that every tool sees plain files and no task can harm an original. A copy that a task
//! leaves unchanged is set aside for the runner's next task, so a file is copied once for each core.

use super::scaffold::Scaffold;
use super::stash::{Original, Stamp, Stash};
use crate::link::link;
use anyhow::{Context, Result, ensure};
use gleaner_core::{Data, Mount, Origin, create_private_folder, holdable_name, is_executable};
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

pub struct Placement {
    /// On a grid, a link among the shipped files could name anything on this PC, and the disk has a quota.
    is_users_own: bool,
    stash: Stash,
    /// A token's file has no original, since no later task would want it.
    placed: Vec<(Option<Original>, PathBuf, Stamp)>,
    scaffold: Scaffold,
}

impl Placement {
    pub fn new(stash_folder: PathBuf, is_users_own: bool) -> Result<Self> {
        create_private_folder(&stash_folder)?;
        let scaffold = Scaffold::new(stash_folder.join("folders"));
        Ok(Self { is_users_own, stash: Stash::new(stash_folder, is_users_own), placed: Vec::new(), scaffold })
    }

    /// Returns how many bytes the folder then holds. An environment, and a file's second name, are only links.
    pub fn place<'a>(
        &mut self,
        folder: &Path,
        mounts: impl Iterator<Item = (&'a Mount, &'a Option<PathBuf>)> + Clone,
        inputs: &[Data],
    ) -> Result<u64> {
        self.placed.clear();
        self.stash.prepare_for(&mounts.clone().filter_map(|(_, source)| source.as_deref()).collect());
        let mut aliases = Vec::new();
        for (mount, source) in mounts {
            let mut names = mount.names.iter();
            if let (Origin::Content { input, is_executable }, Some(name)) = (&mount.origin, mount.names.first()) {
                let target =
                    self.free_path(folder, name)?.with_context(|| format!("two files would be called {name}"))?;
                let content = inputs.get(*input as usize).context("a file is not among the task's inputs")?;
                // The clock of file times is too coarse to show a write that follows at once.
                let modified = SystemTime::now() - Duration::from_secs(2);
                let write = |file: &mut File| content.write_to(file).map(|()| content.len());
                self.stash
                    .write(&target, *is_executable, modified, write)
                    .with_context(|| format!("cannot write {name}"))?;
                self.placed.push((None, target.clone(), Stamp::of(&target.symlink_metadata()?)));
            }
            let Some(source) = source else { continue };
            if mount.is_environment {
                aliases.extend(names.map(|name| (name, source.clone())));
            } else if let Some(target) = names.next().map(|name| self.path_to(folder, name)).transpose()?.flatten() {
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
        self.stash.drop_unwanted()?;
        Ok(self.placed.iter().map(|(.., stamp)| stamp.bytes).sum())
    }

    /// What the task has changed stays, as part of its result.
    pub fn take_back(&mut self) {
        for (original, path, stamp) in std::mem::take(&mut self.placed) {
            if path.symlink_metadata().is_ok_and(|now| Stamp::of(&now) == stamp) {
                self.stash.put(original, &path, &stamp);
            }
        }
        // A folder could carry an attribute from one user's task to another's.
        if self.is_users_own {
            self.scaffold.take_down();
        }
    }

    fn free_path(&mut self, folder: &Path, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.path_to(folder, name)?.filter(|path| path.symlink_metadata().is_err()))
    }

    /// Makes the folders above the name, which is someone else's and so is never followed through a link.
    /// `None` if a file is in their way.
    fn path_to(&mut self, folder: &Path, name: &str) -> Result<Option<PathBuf>> {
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
        Ok(Some(path))
    }

    /// Part of it may have been shipped by itself. What is there stays, and the rest joins it.
    fn copy_tree(&mut self, source: &Path, target: &Path) -> Result<()> {
        let is_joining = target.symlink_metadata().is_ok();
        let tree = walkdir::WalkDir::new(source).follow_links(self.is_users_own).follow_root_links(self.is_users_own);
        let mut entries = tree.into_iter();
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let path: PathBuf = target.iter().chain(entry.path().strip_prefix(source)?).collect();
            if is_joining && let Ok(found) = path.symlink_metadata() {
                if entry.file_type().is_dir() && !found.is_dir() {
                    entries.skip_current_dir();
                }
            } else if entry.file_type().is_dir() {
                fs::create_dir(path)?;
            } else if entry.file_type().is_file() {
                let metadata = entry.metadata()?;
                let original = (entry.into_path(), Stamp::of(&metadata));
                if !self.stash.take(&original, &path)? {
                    // The copy keeps the original's time, which any write then changes.
                    let copy = |file: &mut File| io::copy(&mut File::open(&original.0)?, file);
                    self.stash.write(&path, is_executable(&metadata), metadata.modified()?, copy)?;
                }
                let stamp = Stamp::of(&path.symlink_metadata()?);
                self.placed.push((Some(original), path, stamp));
            }
        }
        Ok(())
    }
}
