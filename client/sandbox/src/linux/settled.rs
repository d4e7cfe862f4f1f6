//! Reading a file that a running task may be writing.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::{F_SETSIG, checked};

/// Opens a regular file that nobody has open for writing. Writers wait until it is dropped, or
/// for the system's `lease-break-time`. Where leases are unsupported, this is a plain open.
///
/// Only the last part of `path` is checked for a link, so the task must be unable to replace the
/// file's folder.
pub fn open_settled(path: &Path) -> Option<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags).open(path).ok()?;
    file.metadata().ok().filter(|metadata| metadata.is_file())?;
    // SAFETY: these commands take integers, and the descriptor is open.
    let control = |command, value: i32| checked(unsafe { libc::fcntl(file.as_raw_fd(), command, value) });
    // A waiting writer is announced with SIGIO, which would kill us. SIGURG is ignored.
    control(F_SETSIG, libc::SIGURG).ok()?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => None,
        _ => Some(file),
    }
}
