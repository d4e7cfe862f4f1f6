//! Giving up the privileges that Windows grants to every service.
#![allow(unsafe_code)]

use gleaner_core::windows::{Token, check};
use std::io;
use std::ptr::null_mut;
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, LUID_AND_ATTRIBUTES, SE_PRIVILEGE_REMOVED, TOKEN_ADJUST_PRIVILEGES, TOKEN_PRIVILEGES,
    TOKEN_QUERY,
};

/// For good, and for children too. Above all this drops `SeImpersonatePrivilege`, the usual way from a service to SYSTEM.
pub fn give_up() -> io::Result<()> {
    let token = Token::own(TOKEN_QUERY | TOKEN_ADJUST_PRIVILEGES)?;
    for privilege in token.privileges()? {
        let removed = LUID_AND_ATTRIBUTES { Attributes: SE_PRIVILEGE_REMOVED, ..privilege };
        let change = TOKEN_PRIVILEGES { PrivilegeCount: 1, Privileges: [removed] };
        // SAFETY: the handle is open, and `change` holds as many privileges as it says.
        check(unsafe { AdjustTokenPrivileges(token.handle(), 0, &change, 0, null_mut(), null_mut()) })?;
    }
    Ok(())
}

#[test]
fn none_is_left() {
    let count = || Token::own(TOKEN_QUERY).unwrap().privileges().unwrap().len();
    assert!(count() > 0);
    give_up().unwrap();
    assert_eq!(count(), 0);
}
