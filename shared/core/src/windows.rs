//! What the calls to Windows have in common.

use std::io;

/// Turns the convention of `FALSE` and `GetLastError` into a result.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
