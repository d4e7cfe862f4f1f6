//! A task's token. A restricted one opens an object only if its access list admits both the token's account and one
//! of its restricting identifiers.
#![allow(unsafe_code)]

use std::{io, panic, slice, thread};

use gleaner_core::windows::{Token, check};
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::WRITE_DAC;
use windows_sys::Win32::System::SystemServices::{
    SE_GROUP_ENABLED, SE_GROUP_INTEGRITY, SE_GROUP_LOGON_ID, SE_GROUP_OWNER,
};

use super::security::{Descriptor, Sid};

const LOW_INTEGRITY: u32 = 0x1000;

/// This process's, for [`restrict`].
pub fn own() -> io::Result<Token> {
    // A token that is made from this one comes with the same access, and its own list must be written.
    Token::own(TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_ASSIGN_PRIMARY | TOKEN_ADJUST_DEFAULT | WRITE_DAC)
}

/// A token for a task. It has no privileges, is no administrator and has low integrity, so it can write to nothing
/// that is not marked for that. What it makes gets the access list of `descriptor`.
pub fn restrict(own: &Token, keys: &[Sid], descriptor: &Descriptor) -> io::Result<Token> {
    let logon = groups(own)?.into_iter().find(|(_, flags)| flags & SE_GROUP_LOGON_ID == SE_GROUP_LOGON_ID);
    // Everyone and Users open the null device and installed programs, and the logon the session's named objects.
    let common = [Sid::new(1, &[0]), Sid::new(5, &[32, 545]), Sid::restricted()];
    let entry = |sid: &Sid| SID_AND_ATTRIBUTES { Sid: sid.pointer(), Attributes: 0 };
    let restricting: Vec<_> = common.iter().chain(logon.iter().map(|(sid, _)| sid)).chain(keys).map(entry).collect();
    let (administrators, privileges) = (administrators(), own.privileges()?);
    // SAFETY: each count is its list's, the identifiers outlive the call, and the call gives a new handle.
    let token = unsafe {
        Token::from_call(|made| {
            CreateRestrictedToken(
                own.handle(),
                0,
                1,
                &entry(&administrators),
                privileges.len() as u32,
                privileges.as_ptr(),
                restricting.len() as u32,
                restricting.as_ptr(),
                made,
            )
        })
    }?;
    // SAFETY: the handle is open, and the descriptor is valid.
    check(unsafe { SetKernelObjectSecurity(token.handle(), DACL_SECURITY_INFORMATION, descriptor.pointer()) })?;
    set(&token, TokenDefaultDacl, &TOKEN_DEFAULT_DACL { DefaultDacl: descriptor.access_list() })?;
    // Named pipes and Python's private folders admit only their owner, who must then pass both checks.
    // Windows lets a service's logon own things, but not a person's.
    if let Some((logon, _)) = logon.as_ref().filter(|(_, flags)| flags & SE_GROUP_OWNER != 0) {
        set(&token, TokenOwner, &TOKEN_OWNER { Owner: logon.pointer() })?;
    }
    let low = Sid::new(16, &[LOW_INTEGRITY]);
    let label = SID_AND_ATTRIBUTES { Attributes: SE_GROUP_INTEGRITY as u32, ..entry(&low) };
    set(&token, TokenIntegrityLevel, &TOKEN_MANDATORY_LABEL { Label: label }).map(|()| token)
}

/// Runs `work` with the token, on a thread of its own so that the token cannot stay on the caller's.
pub fn impersonate<T: Send>(token: &Token, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    // SAFETY: the handle is open.
    let as_token = || check(unsafe { ImpersonateLoggedOnUser(token.handle()) }).map(|()| work());
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, as_token)?.join().unwrap_or_else(|it| panic::resume_unwind(it))
    })
}

/// Whether it is an administrator's, or has a privilege.
pub fn has_powers(token: &Token) -> io::Result<bool> {
    let is_administrator = |(sid, flags): &(Sid, i32)| *sid == administrators() && flags & SE_GROUP_ENABLED != 0;
    Ok(groups(token)?.iter().any(is_administrator) || !token.privileges()?.is_empty())
}

fn groups(token: &Token) -> io::Result<Vec<(Sid, i32)>> {
    let buffer = token.query(TokenGroups)?;
    let list = buffer.as_ptr().cast::<TOKEN_GROUPS>();
    // SAFETY: Windows filled the buffer with this structure, which goes on for as many groups as it counts.
    unsafe {
        let groups: &[SID_AND_ATTRIBUTES] =
            slice::from_raw_parts((&raw const (*list).Groups).cast(), (*list).GroupCount as usize);
        Ok(groups.iter().map(|group| (Sid::copy(group.Sid), group.Attributes as i32)).collect())
    }
}

fn set<T>(token: &Token, class: TOKEN_INFORMATION_CLASS, value: &T) -> io::Result<()> {
    let (pointer, bytes) = (std::ptr::from_ref(value).cast(), size_of::<T>() as u32);
    // SAFETY: the size is the value's, and what it points to outlives the call.
    check(unsafe { SetTokenInformation(token.handle(), class, pointer, bytes) })
}

fn administrators() -> Sid {
    Sid::new(5, &[32, 544])
}
