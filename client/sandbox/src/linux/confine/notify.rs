//! Receives and answers the calls that the filter sends to us.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{io, mem};

use rustix::io::Errno;

use crate::linux::checked;

/// Reads stop at multiples of this, because the next page may be unmapped.
const PAGE_BYTES_MIN: u64 = 4096;
const SYNC_WAKE_UP: u64 = 1;

pub struct Listener(OwnedFd);

pub struct Call<'a> {
    listener: &'a Listener,
    id: u64,
    pub thread: i32,
    pub number: i64,
    pub arguments: [u64; 6],
}

pub enum Answer {
    /// We did it on the task's behalf.
    Done,
    /// The kernel does it. The task can still change what the arguments point at, so this is only
    /// for verdicts on plain numbers, and for calls that Landlock will judge.
    Proceed,
    /// The call returns a copy of this descriptor.
    Descriptor { file: OwnedFd, close_on_exec: bool },
}

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        // SAFETY: the request takes an integer. It only saves time, so old kernels may refuse it.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self(descriptor)
    }

    /// Gives nothing if the caller was interrupted or killed meanwhile.
    pub fn receive(&self) -> Option<Call<'_>> {
        // SAFETY: the structure is plain integers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: this request fills a `seccomp_notif`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }.ok()?;
        let (number, arguments) = (notice.data.nr.into(), notice.data.args);
        Some(Call { listener: self, id: notice.id, thread: notice.pid as i32, number, arguments })
    }

    /// # Safety
    /// `T` must be the type that `request` takes.
    unsafe fn control<T>(&self, request: libc::Ioctl, value: &mut T) -> io::Result<i32> {
        // SAFETY: the caller matches the type to the request.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *value) })
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Call<'_> {
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
        // SAFETY: the kernel writes only to `bytes`, and checks the remote address itself.
        let read = checked(unsafe { libc::process_vm_readv(self.thread, &local, 1, &remote, 1, 0) } as i64)?;
        if read as usize == bytes.len() { Ok(()) } else { Err(Errno::FAULT.into()) }
    }

    pub fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            let start = path.len();
            let next = address.wrapping_add(start as u64);
            path.resize(start + (PAGE_BYTES_MIN - next % PAGE_BYTES_MIN) as usize, 0);
            self.read(next, &mut path[start..])?;
            if let Some(end) = path.iter().position(|&byte| byte == 0) {
                path.truncate(end);
                return Ok(OsString::from_vec(path).into());
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    /// Fails if the caller is gone: what we read by its id may then be another process's.
    pub fn confirm(&self) -> io::Result<()> {
        // SAFETY: this request reads a `u64`.
        unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }.map(drop)
    }

    pub fn reply(&self, answer: io::Result<Answer>) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error: 0, flags: 0 };
        let outcome = answer.and_then(|answer| {
            match answer {
                Answer::Done => {}
                Answer::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                Answer::Descriptor { file, close_on_exec } => {
                    response.val = self.give(&file, close_on_exec)?.into();
                }
            }
            Ok(())
        });
        if let Err(error) = outcome {
            response.error = -error.raw_os_error().unwrap_or(libc::EPERM);
        }
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails only if the caller is gone.
        let _ = unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    fn give(&self, file: &OwnedFd, close_on_exec: bool) -> io::Result<i32> {
        let mut request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }
}
