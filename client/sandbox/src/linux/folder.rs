//! Opening and emptying folders that a task has had its way with.

use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, RawDir};
use rustix::io::{Errno, Result};
use rustix::path::Arg;

use super::path_to;

pub const LISTING_BYTES: usize = 2048;
/// Deeper folders are moved to the top, which bounds our stack and descriptors.
const DEPTH_MAX: u32 = 32;

/// Removes all of a folder's content, never through a link, and sets its mode to 0700.
pub fn empty_folder(folder: &Path) -> io::Result<()> {
    let top = open_as_ours(CWD, folder)?;
    let mut emptying = Emptying { top: top.as_fd(), moved: 0 };
    while emptying.remove_content(top.as_fd(), 0)? {
        fs::seek(&top, fs::SeekFrom::Start(0))?;
    }
    Ok(())
}

struct Emptying<'a> {
    top: BorrowedFd<'a>,
    moved: u64,
}

impl Emptying<'_> {
    /// Returns whether there was any.
    fn remove_content(&mut self, folder: BorrowedFd, depth: u32) -> Result<bool> {
        let mut buffer = [MaybeUninit::uninit(); LISTING_BYTES];
        let mut entries = RawDir::new(folder, &mut buffer);
        let mut found = false;
        while let Some(entry) = entries.next().transpose()? {
            let name = entry.file_name();
            if is_dot(name) {
                continue;
            }
            found = true;
            let removed = match fs::unlinkat(folder, name, AtFlags::empty()) {
                Err(Errno::ISDIR) => self.remove_folder(folder, name, depth + 1),
                other => other,
            };
            // A killed client's runners clear their folders while the next client clears the whole cache.
            if removed != Err(Errno::NOENT) {
                removed?;
            }
        }
        Ok(found)
    }

    fn remove_folder(&mut self, parent: BorrowedFd, name: &CStr, depth: u32) -> Result<()> {
        let folder = open_as_ours(parent, name)?;
        if depth > DEPTH_MAX {
            return self.move_to_top(parent, name);
        }
        self.remove_content(folder.as_fd(), depth)?;
        match fs::unlinkat(parent, name, AtFlags::REMOVEDIR) {
            // Some file systems skip entries of a changing folder. The next pass finds them.
            Err(Errno::NOTEMPTY) => Ok(()),
            other => other,
        }
    }

    fn move_to_top(&mut self, parent: BorrowedFd, name: &CStr) -> Result<()> {
        loop {
            self.moved += 1;
            match fs::renameat(parent, name, self.top, format!("deep-{}", self.moved)) {
                Err(Errno::EXIST | Errno::NOTEMPTY | Errno::NOTDIR) => {}
                other => return other,
            }
        }
    }
}

fn open_as_ours(parent: BorrowedFd, name: impl Arg + Copy) -> Result<OwnedFd> {
    let folder = open_folder(parent, name)?;
    if fs::fstat(&folder)?.st_mode & 0o7777 != 0o700 {
        fs::fchmod(&folder, Mode::RWXU)?;
    }
    Ok(folder)
}

/// Opens a folder for listing, never through a link, and unlocks it if its mode forbids that.
pub fn open_folder(parent: BorrowedFd, name: impl Arg + Copy) -> Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = match fs::openat(parent, name, flags, Mode::empty()) {
        Err(Errno::ACCESS) => fs::openat(parent, name, flags | OFlags::PATH, Mode::empty())?,
        Ok(folder) if fs::statat(&folder, c".", AtFlags::empty()).is_ok() => return Ok(folder),
        unsearchable => unsearchable?,
    };
    fs::chmod(path_to(folder.as_fd()), Mode::RWXU)?;
    fs::openat(&folder, c".", flags, Mode::empty())
}

pub fn is_dot(name: &CStr) -> bool {
    name == c"." || name == c".."
}
