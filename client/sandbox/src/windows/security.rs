//! Security identifiers, and the access lists of files and other objects.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::{fmt, io, slice};

use gleaner_core::windows::{Local, check, parse_descriptor, succeeded, wide};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Security::Authorization::*;
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACL, DACL_SECURITY_INFORMATION, GetAce, GetLengthSid, GetSecurityDescriptorDacl,
    GetSecurityDescriptorLength, GetSecurityDescriptorSacl, LABEL_SECURITY_INFORMATION, LookupAccountNameW,
    PROTECTED_DACL_SECURITY_INFORMATION, PSID, SECURITY_MAX_SID_SIZE, SUB_CONTAINERS_AND_OBJECTS_INHERIT,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_GENERIC_READ, READ_CONTROL, WRITE_DAC, WRITE_OWNER};

use super::folder::open_itself;

/// In Windows' own layout: the revision and count, the authority, and then the parts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sid(Vec<u32>);

impl Sid {
    pub fn new(authority: u8, parts: &[u32]) -> Self {
        Self([&[1 | (parts.len() as u32) << 8, u32::from(authority) << 24], parts].concat())
    }

    /// One that no account has, and that is the same for the same bytes.
    pub fn derived_from(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        let parts: Vec<u32> = hash.as_bytes().as_chunks().0[..4].iter().map(|part| u32::from_le_bytes(*part)).collect();
        Self::new(0, &parts)
    }

    /// Every sandbox's token has this one, which is `RC` in a descriptor's text.
    pub fn restricted() -> Self {
        Self::new(5, &[12])
    }

    pub fn of_account(name: &str) -> io::Result<Self> {
        // A domain's name has at most 255 characters.
        let (name, mut sid, mut domain) = (wide(name), [0_u32; SECURITY_MAX_SID_SIZE as usize / 4], [0; 256]);
        let (mut sid_bytes, mut domain_length, mut kind) = (SECURITY_MAX_SID_SIZE, domain.len() as u32, 0);
        let (sid, domain) = (sid.as_mut_ptr().cast(), domain.as_mut_ptr());
        // SAFETY: the name ends with NUL, each size is its buffer's, and on success the first holds an identifier.
        unsafe {
            check(LookupAccountNameW(
                null(),
                name.as_ptr(),
                sid,
                &mut sid_bytes,
                domain,
                &mut domain_length,
                &mut kind,
            ))?;
            Ok(Self::copy(sid))
        }
    }

    /// # Safety
    /// It must point to a valid identifier.
    pub unsafe fn copy(sid: PSID) -> Self {
        // SAFETY: the caller's promise.
        let bytes = unsafe { slice::from_raw_parts(sid.cast::<u8>(), GetLengthSid(sid) as usize) };
        Self(bytes.as_chunks().0.iter().map(|part| u32::from_le_bytes(*part)).collect())
    }

    /// Windows only reads through it.
    pub fn pointer(&self) -> PSID {
        self.0.as_ptr().cast_mut().cast()
    }
}

impl fmt::Display for Sid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "S-1-{}", self.0[1].swap_bytes())?;
        self.0[2..].iter().try_for_each(|part| write!(formatter, "-{part}"))
    }
}

pub struct Descriptor(Local);

impl Descriptor {
    pub fn parse(text: &str) -> io::Result<Self> {
        parse_descriptor(text).map(Self)
    }

    pub fn pointer(&self) -> *mut c_void {
        self.0.get()
    }

    pub fn size_bytes(&self) -> u32 {
        // SAFETY: the descriptor is valid.
        unsafe { GetSecurityDescriptorLength(self.pointer()) }
    }

    /// Null if it has none.
    pub fn access_list(&self) -> *mut ACL {
        let (mut is_present, mut list, mut is_default) = (0, null_mut(), 0);
        // SAFETY: the descriptor is valid, and the other pointers are to locals.
        unsafe { GetSecurityDescriptorDacl(self.pointer(), &mut is_present, &mut list, &mut is_default) };
        list
    }

    /// Whether its access list has an entry for this identifier.
    pub fn names(&self, sid: &Sid) -> bool {
        let (list, mut entry) = (self.access_list(), null_mut());
        // SAFETY: the list lies in the descriptor. Entries of types 0 and 1, which allow and deny, have one layout.
        unsafe {
            (0..list.as_ref().map_or(0, |list| list.AceCount)).any(|place| {
                let plain = (GetAce(list, place.into(), &mut entry) != 0).then(|| entry.cast::<ACCESS_ALLOWED_ACE>());
                plain.is_some_and(|it| (*it).Header.AceType <= 1 && Sid::copy((&raw mut (*it).SidStart).cast()) == *sid)
            })
        }
    }

    fn label(&self) -> *mut ACL {
        let (mut is_present, mut list, mut is_default) = (0, null_mut(), 0);
        // SAFETY: the descriptor is valid, and the other pointers are to locals.
        unsafe { GetSecurityDescriptorSacl(self.pointer(), &mut is_present, &mut list, &mut is_default) };
        list
    }
}

/// A change to a folder reaches all that is below it, though not through junctions.
#[derive(Clone, Copy)]
pub enum Object<'a> {
    File(&'a Path),
    Kernel(HANDLE),
    Window(HANDLE),
}

impl Object<'_> {
    pub fn names(self, sid: &Sid) -> io::Result<bool> {
        Ok(self.read()?.names(sid))
    }

    pub fn allow(self, sid: &Sid, rights: u32) -> io::Result<()> {
        self.add_entry(GRANT_ACCESS, sid, rights)
    }

    pub fn deny(self, sid: &Sid, rights: u32) -> io::Result<()> {
        self.add_entry(DENY_ACCESS, sid, rights)
    }

    /// Sets whichever the text has of an access list, which then inherits nothing, and an integrity label.
    pub fn replace(self, text: &str) -> io::Result<()> {
        let descriptor = Descriptor::parse(text)?;
        let (list, label) = (descriptor.access_list(), descriptor.label());
        let list_part =
            if list.is_null() { 0 } else { DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION };
        self.write(list_part | if label.is_null() { 0 } else { LABEL_SECURITY_INFORMATION }, list, label)
    }

    fn add_entry(self, mode: ACCESS_MODE, sid: &Sid, rights: u32) -> io::Result<()> {
        let old = self.read()?;
        // With no list it is open to all, and a list of one entry would shut everyone else out.
        if old.access_list().is_null() {
            return Ok(());
        }
        let entry = EXPLICIT_ACCESS_W {
            grfAccessPermissions: rights,
            grfAccessMode: mode,
            grfInheritance: if matches!(self, Self::File(_)) { SUB_CONTAINERS_AND_OBJECTS_INHERIT } else { 0 },
            Trustee: TRUSTEE_W { TrusteeForm: TRUSTEE_IS_SID, ptstrName: sid.pointer().cast(), ..Default::default() },
        };
        let mut list = Local::default();
        // SAFETY: the entry and the old list are valid, and the new list is ours to free.
        succeeded(unsafe { SetEntriesInAclW(1, &entry, old.access_list(), list.place()) })?;
        self.write(DACL_SECURITY_INFORMATION, list.get(), null())
    }

    fn read(self) -> io::Result<Descriptor> {
        let (mut read, mut list, no_sid) = (Local::default(), null_mut(), null_mut());
        // SAFETY: a stale handle is only refused, and the result is ours to free.
        self.with_handle(READ_CONTROL, |handle, kind| unsafe {
            GetSecurityInfo(
                handle,
                kind,
                DACL_SECURITY_INFORMATION,
                no_sid,
                no_sid,
                &mut list,
                null_mut(),
                read.place(),
            )
        })?;
        Ok(Descriptor(read))
    }

    fn write(self, parts: u32, list: *const ACL, label: *const ACL) -> io::Result<()> {
        let access = FILE_GENERIC_READ | WRITE_DAC | if label.is_null() { 0 } else { WRITE_OWNER };
        // SAFETY: a stale handle is only refused, and both callers pass valid lists for the parts that they name.
        self.with_handle(access, |handle, kind| unsafe {
            SetSecurityInfo(handle, kind, parts, null_mut(), null_mut(), list, label)
        })
    }

    fn with_handle(self, file_access: u32, call: impl FnOnce(HANDLE, SE_OBJECT_TYPE) -> u32) -> io::Result<()> {
        succeeded(match self {
            Self::File(path) => call(open_itself(path, file_access)?.as_raw_handle(), SE_FILE_OBJECT),
            Self::Kernel(handle) => call(handle, SE_KERNEL_OBJECT),
            Self::Window(handle) => call(handle, SE_WINDOW_OBJECT),
        })
    }
}
