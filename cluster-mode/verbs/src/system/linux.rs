//! What verbs need from Linux besides the library.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, getrlimit, setrlimit};
use std::ffi::c_int;
use std::os::fd::BorrowedFd;
use std::time::Duration;

const CAP_IPC_LOCK: u64 = 1 << 14;

/// Raises the soft limit on locked memory to the hard one, which needs no privilege.
pub fn raise_lock_limit() {
    let mut limit = getrlimit(Resource::Memlock);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Memlock, limit);
}

/// How many bytes this process may lock, if there is a limit. Root usually has the capability to ignore it.
pub fn lock_limit() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let digits = status.lines().find_map(|line| line.strip_prefix("CapEff:")).unwrap_or_default();
    let capabilities = u64::from_str_radix(digits.trim(), 16).unwrap_or(0);
    getrlimit(Resource::Memlock).current.filter(|_| capabilities & CAP_IPC_LOCK == 0)
}

/// # Safety
///
/// The descriptor stays open meanwhile.
pub unsafe fn becomes_readable(descriptor: c_int, within: Duration) -> bool {
    // SAFETY: the caller keeps it open.
    let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) };
    poll(&mut [PollFd::new(&descriptor, PollFlags::IN)], Timespec::try_from(within).ok().as_ref()) == Ok(1)
}
