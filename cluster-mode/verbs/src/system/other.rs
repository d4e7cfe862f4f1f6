//! Other systems have no libibverbs, so no device is ever opened there.

use std::ffi::c_int;
use std::time::Duration;

pub fn raise_lock_limit() {}

pub fn lock_limit() -> Option<u64> {
    None
}

/// # Safety
///
/// It is `unsafe` only to match the one for Linux.
pub unsafe fn becomes_readable(_descriptor: c_int, _within: Duration) -> bool {
    false
}
