//! Access tokens. A restricted one opens an object only if its access list admits both the token's account and one
//! of its restricting identifiers.
#![allow(unsafe_code)]

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::{io, panic, slice, thread};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::WRITE_DAC;
use windows_sys::Win32::System::SystemServices::{
    SE_GROUP_ENABLED, SE_GROUP_INTEGRITY, SE_GROUP_LOGON_ID, SE_GROUP_OWNER,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::process::Process;
use super::security::{Descriptor, Sid};
use gleaner_core::windows::check;

/// `SeChangeNotifyPrivilege`, which lets a path lead through folders that the token cannot open.
const TRAVERSE_PRIVILEGE: u32 = 23;
const LOW_INTEGRITY: u32 = 0x1000;

pub struct Token(OwnedHandle);

impl Token {
    pub fn own() -> io::Result<Self> {
        let access = TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_ASSIGN_PRIMARY | TOKEN_ADJUST_DEFAULT;
        // A token that is made from this one comes with the same access, and its own list must be written.
        // SAFETY: it takes no pointers.
        Self::open(unsafe { GetCurrentProcess() }, access | WRITE_DAC)
    }

    pub fn of(process: &Process) -> io::Result<Self> {
        Self::open(process.handle(), TOKEN_QUERY)
    }

    pub fn user(&self) -> io::Result<Sid> {
        let buffer = self.query(TokenUser)?;
        // SAFETY: Windows filled the buffer with this structure.
        Ok(unsafe { Sid::copy((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid) })
    }

    /// A token for a task. It has no privileges, is no administrator and has low integrity, so it can write to nothing
    /// that is not marked for that. What it makes gets the access list of `descriptor`.
    pub fn restricted(&self, keys: &[Sid], descriptor: &Descriptor) -> io::Result<Self> {
        let logon = self.groups()?.into_iter().find(|(_, flags)| flags & SE_GROUP_LOGON_ID == SE_GROUP_LOGON_ID);
        // Everyone and Users open the null device and installed programs, and the logon the session's named objects.
        let common = [Sid::new(1, &[0]), Sid::new(5, &[32, 545]), Sid::restricted()];
        let entry = |sid: &Sid| SID_AND_ATTRIBUTES { Sid: sid.pointer(), Attributes: 0 };
        let restricting: Vec<_> =
            common.iter().chain(logon.iter().map(|(sid, _)| sid)).chain(keys).map(entry).collect();
        let (administrators, privileges, mut made) = (administrators(), self.privileges()?, null_mut());
        // SAFETY: each count is its list's, the identifiers outlive the call, and the new handle is ours.
        let token = unsafe {
            check(CreateRestrictedToken(
                self.as_raw_handle(),
                0,
                1,
                &entry(&administrators),
                privileges.len() as u32,
                privileges.as_ptr(),
                restricting.len() as u32,
                restricting.as_ptr(),
                &mut made,
            ))?;
            check(SetKernelObjectSecurity(made, DACL_SECURITY_INFORMATION, descriptor.pointer()))
                .and(Ok(Self(OwnedHandle::from_raw_handle(made))))?
        };
        token.set(TokenDefaultDacl, &TOKEN_DEFAULT_DACL { DefaultDacl: descriptor.access_list() })?;
        // Named pipes and Python's private folders admit only their owner, who must then pass both checks.
        // Windows lets a service's logon own things, but not a person's.
        if let Some((logon, _)) = logon.as_ref().filter(|(_, flags)| flags & SE_GROUP_OWNER != 0) {
            token.set(TokenOwner, &TOKEN_OWNER { Owner: logon.pointer() })?;
        }
        let low = Sid::new(16, &[LOW_INTEGRITY]);
        let label = SID_AND_ATTRIBUTES { Attributes: SE_GROUP_INTEGRITY as u32, ..entry(&low) };
        token.set(TokenIntegrityLevel, &TOKEN_MANDATORY_LABEL { Label: label }).map(|()| token)
    }

    /// Runs `work` with this token, on a thread of its own so that the token cannot stay on the caller's.
    pub fn impersonate<T: Send>(&self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        // SAFETY: the handle is open.
        let as_token = || check(unsafe { ImpersonateLoggedOnUser(self.as_raw_handle()) }).map(|()| work());
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, as_token)?.join().unwrap_or_else(|it| panic::resume_unwind(it))
        })
    }

    pub fn is_restricted(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { IsTokenRestricted(self.as_raw_handle()) != 0 }
    }

    /// Whether it is an administrator's, or has a privilege.
    pub fn has_powers(&self) -> io::Result<bool> {
        let is_administrator = |(sid, flags): &(Sid, i32)| *sid == administrators() && flags & SE_GROUP_ENABLED != 0;
        Ok(self.groups()?.iter().any(is_administrator) || !self.privileges()?.is_empty())
    }

    pub fn as_raw_handle(&self) -> HANDLE {
        self.0.as_raw_handle()
    }

    fn open(process: HANDLE, access: u32) -> io::Result<Self> {
        let mut token = null_mut();
        // SAFETY: the process is open, and the new handle is ours.
        unsafe {
            check(OpenProcessToken(process, access, &mut token)).map(|()| Self(OwnedHandle::from_raw_handle(token)))
        }
    }

    fn groups(&self) -> io::Result<Vec<(Sid, i32)>> {
        let buffer = self.query(TokenGroups)?;
        let list = buffer.as_ptr().cast::<TOKEN_GROUPS>();
        // SAFETY: Windows filled the buffer with this structure, which goes on for as many groups as it counts.
        unsafe {
            let groups: &[SID_AND_ATTRIBUTES] =
                slice::from_raw_parts((&raw const (*list).Groups).cast(), (*list).GroupCount as usize);
            Ok(groups.iter().map(|group| (Sid::copy(group.Sid), group.Attributes as i32)).collect())
        }
    }

    /// All but the one that every program needs.
    fn privileges(&self) -> io::Result<Vec<LUID_AND_ATTRIBUTES>> {
        let buffer = self.query(TokenPrivileges)?;
        let list = buffer.as_ptr().cast::<TOKEN_PRIVILEGES>();
        // SAFETY: as in `groups`.
        let all: &[LUID_AND_ATTRIBUTES] =
            unsafe { slice::from_raw_parts((&raw const (*list).Privileges).cast(), (*list).PrivilegeCount as usize) };
        Ok(all.iter().filter(|privilege| privilege.Luid.LowPart != TRAVERSE_PRIVILEGE).copied().collect())
    }

    fn query(&self, class: TOKEN_INFORMATION_CLASS) -> io::Result<Vec<u64>> {
        let mut bytes = 0;
        // SAFETY: the first call gives the size of the buffer that the second fills.
        unsafe {
            GetTokenInformation(self.as_raw_handle(), class, null_mut(), 0, &mut bytes);
            // With room for the one element that an empty list's structure declares.
            let mut buffer = vec![0; bytes as usize / size_of::<u64>() + 4];
            check(GetTokenInformation(self.as_raw_handle(), class, buffer.as_mut_ptr().cast(), bytes, &mut bytes))?;
            Ok(buffer)
        }
    }

    fn set<T>(&self, class: TOKEN_INFORMATION_CLASS, value: &T) -> io::Result<()> {
        let (pointer, bytes) = (std::ptr::from_ref(value).cast(), size_of::<T>() as u32);
        // SAFETY: the size is the value's, and what it points to outlives the call.
        check(unsafe { SetTokenInformation(self.as_raw_handle(), class, pointer, bytes) })
    }
}

fn administrators() -> Sid {
    Sid::new(5, &[32, 544])
}
