//! What the calls to Windows have in common.
#![allow(unsafe_code)]

mod security;
mod token;

pub use security::{owner_of, parse_descriptor, security_attributes};
pub use token::Token;

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use windows_sys::Win32::Foundation::LocalFree;

/// The MSI registers the client's service under this name.
pub const SERVICE_NAME: &str = "GleanerClient";
/// That service's account. It is a hash of the name, and so the same on every PC: see `sc showsid GleanerClient`.
pub const SERVICE_SID: &str = "S-1-5-80-1077182395-3389035811-2915294340-465696062-2556800280";

/// Turns the convention of `FALSE` and `GetLastError` into a result.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// For calls that return their error's code.
pub fn succeeded(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code as i32)) }
}

/// In UTF-16, with a zero at the end.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Null, or memory that Windows has allocated for us to free with `LocalFree`.
#[derive(Default)]
pub struct Local(*mut c_void);

impl Local {
    /// For a call to put its allocation in.
    pub fn place<T>(&mut self) -> *mut *mut T {
        (&raw mut self.0).cast()
    }

    pub fn get<T>(&self) -> *mut T {
        self.0.cast()
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: the pointer is null, or came from a call that asks for `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}
