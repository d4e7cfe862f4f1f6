//! What the calls to Windows have in common.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use widestring::U16CStr;
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::PSID;

/// Turns the convention of `FALSE` and `GetLastError` into a result.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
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

/// An account as text, such as `S-1-5-18`.
///
/// # Safety
/// `sid` must point to a valid security identifier.
pub unsafe fn sid_text(sid: PSID) -> io::Result<String> {
    let mut text = Local::default();
    // SAFETY: the caller vouches for `sid`, and on success `text` is a string that ends with a zero.
    unsafe {
        check(ConvertSidToStringSidW(sid, text.place()))?;
        Ok(U16CStr::from_ptr_str(text.get()).to_string_lossy())
    }
}
