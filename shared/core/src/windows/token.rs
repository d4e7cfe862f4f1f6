//! Opening an access token, and reading it.

use super::check;
use super::security::sid_text;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::{io, slice};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Security::{
    GetTokenInformation, IsTokenRestricted, LUID_AND_ATTRIBUTES, TOKEN_INFORMATION_CLASS, TOKEN_PRIVILEGES,
    TOKEN_QUERY, TOKEN_USER, TokenPrivileges, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// `SeChangeNotifyPrivilege`, which lets a path lead through folders that the token cannot open.
const TRAVERSE_PRIVILEGE: u32 = 23;

pub struct Token(OwnedHandle);

impl Token {
    /// This process's.
    pub fn own(access: u32) -> io::Result<Self> {
        // SAFETY: the process's own handle is always valid, and the call gives a new one.
        unsafe { Self::from_call(|token| OpenProcessToken(GetCurrentProcess(), access, token)) }
    }

    /// The account that this process runs as.
    pub fn own_user() -> io::Result<String> {
        Self::own(TOKEN_QUERY)?.user()
    }

    /// # Safety
    /// Unless the call returns `FALSE`, it must leave a new handle of a token in its argument.
    pub unsafe fn from_call(call: impl FnOnce(&mut HANDLE) -> i32) -> io::Result<Self> {
        let mut token = null_mut();
        check(call(&mut token))?;
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { OwnedHandle::from_raw_handle(token) }))
    }

    pub fn user(&self) -> io::Result<String> {
        let buffer = self.query(TokenUser)?;
        // SAFETY: the buffer holds this structure, and the identifier to which that points.
        unsafe { sid_text((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid) }
    }

    /// All but the one that every program needs.
    pub fn privileges(&self) -> io::Result<Vec<LUID_AND_ATTRIBUTES>> {
        let buffer = self.query(TokenPrivileges)?;
        let list = buffer.as_ptr().cast::<TOKEN_PRIVILEGES>();
        // SAFETY: the buffer holds a count, and then that many entries.
        let all: &[LUID_AND_ATTRIBUTES] =
            unsafe { slice::from_raw_parts((&raw const (*list).Privileges).cast(), (*list).PrivilegeCount as usize) };
        Ok(all.iter().filter(|privilege| privilege.Luid.LowPart != TRAVERSE_PRIVILEGE).copied().collect())
    }

    pub fn is_restricted(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { IsTokenRestricted(self.handle()) != 0 }
    }

    /// The structure that belongs to the class, which may point into the buffer. Zeros follow it.
    pub fn query(&self, class: TOKEN_INFORMATION_CLASS) -> io::Result<Vec<u64>> {
        let mut bytes = 0;
        // SAFETY: the first call gives the size of the buffer that the second fills.
        unsafe {
            GetTokenInformation(self.handle(), class, null_mut(), 0, &mut bytes);
            // With room for the one element that an empty list's structure declares.
            let mut buffer = vec![0; bytes as usize / size_of::<u64>() + 4];
            check(GetTokenInformation(self.handle(), class, buffer.as_mut_ptr().cast(), bytes, &mut bytes))?;
            Ok(buffer)
        }
    }

    pub fn handle(&self) -> HANDLE {
        self.0.as_raw_handle()
    }
}
