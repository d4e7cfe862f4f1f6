//! How much disk a task holds.

use std::collections::HashSet;
use std::fs;
use std::mem::MaybeUninit;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{AtFlags, CWD, FileType, RawDir, Stat, fstat, stat, statat};

use super::folder::{LISTING_BYTES, is_dot, open_folder};
use crate::Launch;
use crate::sampling::{DEPTH_MAX, FILE_BYTES_MIN};

/// Counts the writable folders, and the deleted files that `processes` hold open.
pub fn exceeds(launch: &Launch, processes: &[i32], cap_bytes: u64) -> bool {
    Tally { bytes_left: cap_bytes, seen: HashSet::new() }.add_task(launch, processes).is_break()
}

struct Tally {
    bytes_left: u64,
    seen: HashSet<(u64, u64)>,
}

impl Tally {
    fn add_task(&mut self, launch: &Launch, processes: &[i32]) -> ControlFlow<()> {
        for path in launch.writable {
            let nested = launch.writable.iter().any(|other| other != path && path.starts_with(other));
            if !nested && let Ok(folder) = open_folder(CWD, path.as_path()) {
                self.add_folder(&folder, 0)?;
            }
        }
        if let Some(Ok(input)) = launch.stdin.map(fstat) {
            self.seen.insert((input.st_dev, input.st_ino));
        }
        let lists = processes.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")));
        for file in lists.flatten().flatten().flat_map(|entry| stat(entry.path())) {
            if file.st_nlink == 0 && FileType::from_raw_mode(file.st_mode).is_file() {
                self.add(&file)?;
            }
        }
        Continue(())
    }

    fn add_folder(&mut self, folder: &OwnedFd, depth: u32) -> ControlFlow<()> {
        if depth > DEPTH_MAX {
            return Break(());
        }
        let mut buffer = [MaybeUninit::uninit(); LISTING_BYTES];
        let mut entries = RawDir::new(folder, &mut buffer);
        // The task may be running, so any entry may be gone when we come to it.
        while let Some(Ok(entry)) = entries.next() {
            let name = entry.file_name();
            if !is_dot(name)
                && let Ok(file) = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
            {
                self.add(&file)?;
                if FileType::from_raw_mode(file.st_mode).is_dir()
                    && let Ok(inner) = open_folder(folder.as_fd(), name)
                {
                    self.add_folder(&inner, depth + 1)?;
                }
            }
        }
        Continue(())
    }

    fn add(&mut self, file: &Stat) -> ControlFlow<()> {
        if file.st_nlink != 1 && !self.seen.insert((file.st_dev, file.st_ino)) {
            return Continue(());
        }
        // Holes count, because they are sent back as zeros.
        let bytes = (file.st_size.max(file.st_blocks * 512) as u64).max(FILE_BYTES_MIN);
        let Some(bytes_left) = self.bytes_left.checked_sub(bytes) else { return Break(()) };
        self.bytes_left = bytes_left;
        Continue(())
    }
}
