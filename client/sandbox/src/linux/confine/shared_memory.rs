//! A private `/dev/shm`, for POSIX semaphores and shared memory, which Python's `multiprocessing`
//! needs. The real one holds the owner's files, so Landlock keeps it shut. We answer the C
//! library's few calls on it from a table of anonymous files, which ends with the task.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use libc::{AT_FDCWD, O_CLOEXEC, O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_RDWR};
use rustix::fs::{self, MemfdFlags, Mode, OFlags};
use rustix::io::Errno;

use super::bpf::{Action, Program, equals};
use super::notify::{Answer, Call};
use crate::linux::path_to;

/// Each name holds one of our descriptors.
const NAMES_MAX: usize = 512;

/// Masks and values that match the flags of `sem_open` and a writing `shm_open`, and few others.
pub const OPEN_FLAGS: [(i32, i32); 2] =
    [(3 | O_EXCL, O_RDWR | O_EXCL), (3 | O_NOFOLLOW | O_DIRECTORY, O_RDWR | O_NOFOLLOW)];

pub const CALLS: &[i64] = &[
    libc::SYS_openat,
    libc::SYS_linkat,
    libc::SYS_unlinkat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
];

/// Supervises the calls with which the C library links and unlinks by path.
pub fn add_name_rules(program: &mut Program) {
    #[cfg(target_arch = "x86_64")]
    program.always(&[libc::SYS_link, libc::SYS_unlink], Action::Supervise);
    for number in [libc::SYS_linkat, libc::SYS_unlinkat] {
        program.when(number, &[equals(0, AT_FDCWD)], Action::Supervise);
    }
}

#[derive(Default)]
pub struct SharedMemory {
    files: HashMap<OsString, OwnedFd>,
}

enum Request {
    Open { flags: i32 },
    Link { new_path_address: u64 },
    Unlink,
}

impl SharedMemory {
    pub fn answer(&mut self, call: &Call) -> io::Result<Answer> {
        let [a, b, c, d, ..] = call.arguments;
        let (path_address, request) = match call.number {
            libc::SYS_openat => (b, Request::Open { flags: c as i32 }),
            libc::SYS_linkat => (b, Request::Link { new_path_address: d }),
            libc::SYS_unlinkat => (b, Request::Unlink),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => (a, Request::Open { flags: b as i32 }),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => (a, Request::Link { new_path_address: b }),
            _ => (a, Request::Unlink),
        };
        let Some(name) = name_at(call, path_address) else { return Ok(Answer::Proceed) };
        match request {
            Request::Open { flags } => return self.open(name, flags),
            Request::Link { new_path_address } => {
                let file = self.files.get(&name).ok_or(Errno::NOENT)?.try_clone()?;
                self.insert(name_at(call, new_path_address).ok_or(Errno::XDEV)?, file)?;
            }
            Request::Unlink => drop(self.files.remove(&name).ok_or(Errno::NOENT)?),
        }
        Ok(Answer::Done)
    }

    pub fn bytes(&self) -> u64 {
        self.files.values().flat_map(fs::fstat).map(|stat| stat.st_blocks as u64 * 512).sum()
    }

    fn open(&mut self, name: OsString, flags: i32) -> io::Result<Answer> {
        if flags & O_CREAT != 0 && (flags & O_EXCL != 0 || !self.files.contains_key(&name)) {
            self.insert(name.clone(), fs::memfd_create(c"shm", MemfdFlags::CLOEXEC)?)?;
        }
        let held = self.files.get(&name).ok_or(Errno::NOENT)?;
        let kept_flags = OFlags::from_bits_truncate(flags as u32) & (OFlags::TRUNC | OFlags::APPEND);
        // Opened anew, to have a position of its own.
        let file = fs::open(path_to(held.as_fd()), kept_flags | OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Answer::Descriptor { file, close_on_exec: flags & O_CLOEXEC != 0 })
    }

    fn insert(&mut self, name: OsString, file: OwnedFd) -> Result<(), Errno> {
        if self.files.contains_key(&name) {
            return Err(Errno::EXIST);
        }
        if self.files.len() >= NAMES_MAX {
            return Err(Errno::NOSPC);
        }
        self.files.insert(name, file);
        Ok(())
    }
}

fn name_at(call: &Call, address: u64) -> Option<OsString> {
    let path = call.read_path(address).ok()?;
    (path.parent()? == Path::new("/dev/shm")).then_some(path.file_name()?.to_owned())
}
