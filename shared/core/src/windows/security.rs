//! Security descriptors, and accounts as text, such as `S-1-5-18`.

use super::{Local, check, succeeded, wide};
use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle};
use std::ptr::null_mut;
use widestring::U16CStr;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_OBJECT_TYPE,
};
use windows_sys::Win32::Security::{OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES};

/// From the security descriptor definition language.
pub fn parse_descriptor(text: &str) -> io::Result<Local> {
    let (text, mut parsed) = (wide(text), Local::default());
    let parse = ConvertStringSecurityDescriptorToSecurityDescriptorW;
    // SAFETY: the text ends with a zero, and `parsed` takes the allocation.
    check(unsafe { parse(text.as_ptr(), SDDL_REVISION_1, parsed.place(), null_mut()) })?;
    Ok(parsed)
}

/// For a new object whose handle is not inherited. They point into the descriptor.
pub fn security_attributes(descriptor: &Local) -> SECURITY_ATTRIBUTES {
    let bytes = size_of::<SECURITY_ATTRIBUTES>() as u32;
    SECURITY_ATTRIBUTES { nLength: bytes, lpSecurityDescriptor: descriptor.get(), bInheritHandle: 0 }
}

/// `None` if it has no owner.
pub fn owner_of(object: BorrowedHandle, kind: SE_OBJECT_TYPE) -> io::Result<Option<String>> {
    let (mut descriptor, mut owner) = (Local::default(), null_mut());
    let (handle, wanted) = (object.as_raw_handle(), OWNER_SECURITY_INFORMATION);
    let (group, dacl, sacl) = (null_mut(), null_mut(), null_mut());
    // SAFETY: the handle is open, and `owner` points into the descriptor, which lives to the function's end.
    unsafe {
        succeeded(GetSecurityInfo(handle, kind, wanted, &mut owner, group, dacl, sacl, descriptor.place()))?;
        if owner.is_null() { Ok(None) } else { sid_text(owner).map(Some) }
    }
}

/// # Safety
/// `sid` must point to a valid security identifier.
pub(super) unsafe fn sid_text(sid: PSID) -> io::Result<String> {
    let mut text = Local::default();
    // SAFETY: the caller vouches for `sid`, and on success `text` is a string that ends with a zero.
    unsafe {
        check(ConvertSidToStringSidW(sid, text.place()))?;
        Ok(U16CStr::from_ptr_str(text.get()).to_string_lossy())
    }
}
