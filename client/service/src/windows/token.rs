//! This process's account and privileges.
#![allow(unsafe_code)]

use gleaner_core::windows::{check, sid_text};
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;
use windows_sys::Win32::Foundation::LUID;
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, GetTokenInformation, LUID_AND_ATTRIBUTES, LookupPrivilegeValueW, SE_CHANGE_NOTIFY_NAME,
    SE_PRIVILEGE_REMOVED, TOKEN_ADJUST_PRIVILEGES, TOKEN_INFORMATION_CLASS, TOKEN_PRIVILEGES, TOKEN_QUERY, TOKEN_USER,
    TokenPrivileges, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// Aligned for any of a token's structures, and with room for ten times as many privileges as there are.
type Buffer = [u64; 640];

pub struct Token(OwnedHandle);

impl Token {
    pub fn own() -> io::Result<Token> {
        let mut handle = null_mut();
        // SAFETY: on success the handle is new, and ours to close.
        unsafe {
            check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY | TOKEN_ADJUST_PRIVILEGES, &mut handle))?;
            Ok(Token(OwnedHandle::from_raw_handle(handle)))
        }
    }

    pub fn user(&self) -> io::Result<String> {
        let buffer = self.query(TokenUser)?;
        // SAFETY: the buffer holds a `TOKEN_USER`, and the identifier to which that points.
        unsafe { sid_text((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid) }
    }

    /// Gives up for good, also for children, all but the privilege that every user has. Above all this drops
    /// `SeImpersonatePrivilege`, the usual way from a service to SYSTEM.
    pub fn drop_privileges(&self) -> io::Result<()> {
        let mut kept = LUID::default();
        // SAFETY: the name is a constant that ends with a zero.
        check(unsafe { LookupPrivilegeValueW(null_mut(), SE_CHANGE_NOTIFY_NAME, &mut kept) })?;
        for privilege in self.privileges()?.into_iter().filter(|privilege| privilege.LowPart != kept.LowPart) {
            let change = TOKEN_PRIVILEGES {
                PrivilegeCount: 1,
                Privileges: [LUID_AND_ATTRIBUTES { Luid: privilege, Attributes: SE_PRIVILEGE_REMOVED }],
            };
            // SAFETY: the handle is open, and `change` holds as many privileges as it says.
            check(unsafe { AdjustTokenPrivileges(self.0.as_raw_handle(), 0, &change, 0, null_mut(), null_mut()) })?;
        }
        Ok(())
    }

    fn privileges(&self) -> io::Result<Vec<LUID>> {
        let buffer = self.query(TokenPrivileges)?;
        let list = buffer.as_ptr().cast::<TOKEN_PRIVILEGES>();
        // SAFETY: the buffer holds a count, and then that many entries.
        let entries: &[LUID_AND_ATTRIBUTES] = unsafe {
            std::slice::from_raw_parts((&raw const (*list).Privileges).cast(), (*list).PrivilegeCount as usize)
        };
        Ok(entries.iter().map(|entry| entry.Luid).collect())
    }

    /// Boxed, since the answer may point into itself.
    fn query(&self, class: TOKEN_INFORMATION_CLASS) -> io::Result<Box<Buffer>> {
        let (mut buffer, mut used) = (Box::new([0; _]), 0);
        let (handle, size) = (self.0.as_raw_handle(), size_of::<Buffer>() as u32);
        // SAFETY: the handle is open, and the buffer has the size given.
        check(unsafe { GetTokenInformation(handle, class, <*mut Buffer>::cast(&raw mut *buffer), size, &mut used) })?;
        Ok(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_privilege_is_left() {
        let token = Token::own().unwrap();
        assert!(token.privileges().unwrap().len() > 1);
        token.drop_privileges().unwrap();
        assert_eq!(token.privileges().unwrap().len(), 1);
    }
}
