//! The system calls on tokens and security descriptors.

use gleaner_core::windows::{Local, check, sid_text};
use std::fs::OpenOptions;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, IntoRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::{io, process};
use tokio::net::windows::named_pipe::{NamedPipeClient, NamedPipeServer, ServerOptions};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1, SE_KERNEL_OBJECT,
};
use windows_sys::Win32::Security::{
    CheckTokenMembership, CreateWellKnownSid, GetTokenInformation, IsTokenRestricted, OWNER_SECURITY_INFORMATION,
    RevertToSelf, SECURITY_ATTRIBUTES, TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TOKEN_USER, TokenSessionId, TokenUser,
    WinBuiltinAdministratorsSid,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_OVERLAPPED, SECURITY_IDENTIFICATION};
use windows_sys::Win32::System::Pipes::ImpersonateNamedPipeClient;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetCurrentThread, OpenProcessToken, OpenThreadToken};

/// Aligned room for the longest SID and a structure that points at it.
type Buffer = [u64; 16];

pub struct Token(OwnedHandle);

impl Token {
    pub fn own() -> io::Result<Self> {
        // SAFETY: the process handle is always valid, and `handle` is a place for the result.
        Self::open(|handle| unsafe { OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, handle) })
    }

    /// The token that the system noted when the visitor opened the pipe.
    pub fn of_visitor(pipe: &NamedPipeServer) -> io::Result<Self> {
        // SAFETY: the pipe is open, and the thread is itself again before this returns.
        check(unsafe { ImpersonateNamedPipeClient(pipe.as_raw_handle()) })?;
        // SAFETY: the thread handle is always valid, and `handle` is a place for the result.
        let token = Self::open(|handle| unsafe { OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, 1, handle) });
        // SAFETY: it takes no arguments.
        if unsafe { RevertToSelf() } == 0 {
            // Going on would run the client as its visitor.
            process::abort();
        }
        token
    }

    pub fn user(&self) -> io::Result<String> {
        let mut buffer = Buffer::default();
        self.read(TokenUser, &mut buffer)?;
        // SAFETY: the buffer holds a `TOKEN_USER`, whose SID lies further on in it.
        unsafe { sid_text((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid) }
    }

    pub fn session(&self) -> io::Result<u32> {
        let mut session = [0u32];
        self.read(TokenSessionId, &mut session)?;
        Ok(session[0])
    }

    pub fn is_restricted(&self) -> bool {
        // SAFETY: the token is open.
        unsafe { IsTokenRestricted(self.0.as_raw_handle()) != 0 }
    }

    /// Until an administrator elevates, the group counts only for denials, and so not here.
    pub fn is_elevated_administrator(&self) -> bool {
        let (mut group, mut size, mut is_member) = (Buffer::default(), size_of::<Buffer>() as u32, 0);
        // SAFETY: the token is open, and `group` has the stated size and is filled before it is read.
        unsafe {
            CreateWellKnownSid(WinBuiltinAdministratorsSid, null_mut(), group.as_mut_ptr().cast(), &mut size) != 0
                && CheckTokenMembership(self.0.as_raw_handle(), group.as_mut_ptr().cast(), &mut is_member) != 0
                && is_member != 0
        }
    }

    fn open(call: impl FnOnce(&mut HANDLE) -> i32) -> io::Result<Self> {
        let mut handle = null_mut();
        check(call(&mut handle))?;
        // SAFETY: the call succeeded, so this is a new handle that nothing else owns.
        Ok(Self(unsafe { OwnedHandle::from_raw_handle(handle) }))
    }

    fn read<Integer>(&self, class: TOKEN_INFORMATION_CLASS, buffer: &mut [Integer]) -> io::Result<()> {
        let (size, mut used) = (size_of_val(buffer) as u32, 0);
        // SAFETY: the token is open, and the buffer has the stated size.
        check(unsafe {
            GetTokenInformation(self.0.as_raw_handle(), class, buffer.as_mut_ptr().cast(), size, &mut used)
        })
    }
}

/// `descriptor` is in SDDL.
pub fn create_pipe(options: &ServerOptions, name: &str, descriptor: &str) -> io::Result<NamedPipeServer> {
    let text: Vec<u16> = descriptor.encode_utf16().chain([0]).collect();
    let mut parsed = Local::default();
    // SAFETY: the text ends in a null, and `parsed` takes the allocation.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(text.as_ptr(), SDDL_REVISION_1, parsed.place(), null_mut())
    })?;
    let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
    let mut attributes = SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: parsed.get(), bInheritHandle: 0 };
    // SAFETY: the attributes and their descriptor are valid, and outlive the call.
    unsafe { options.create_with_security_attributes_raw(name, (&raw mut attributes).cast()) }
}

/// The server may learn who is calling, but cannot act as them. Tokio's own way would ask for `GENERIC_WRITE`.
pub fn open_for_identification(name: &str, access: u32) -> io::Result<NamedPipeClient> {
    let mut options = OpenOptions::new();
    options.access_mode(access).custom_flags(FILE_FLAG_OVERLAPPED).security_qos_flags(SECURITY_IDENTIFICATION);
    let handle = options.open(name)?.into_raw_handle();
    // SAFETY: it is an overlapped pipe handle that nothing else owns.
    unsafe { NamedPipeClient::from_raw_handle(handle) }
}

pub fn owner(pipe: &NamedPipeClient) -> io::Result<String> {
    let (mut owner, mut descriptor) = (null_mut(), Local::default());
    let (handle, what) = (pipe.as_raw_handle(), OWNER_SECURITY_INFORMATION);
    // SAFETY: the pipe is open, and `descriptor` takes the allocation.
    let code = unsafe {
        GetSecurityInfo(
            handle,
            SE_KERNEL_OBJECT,
            what,
            &mut owner,
            null_mut(),
            null_mut(),
            null_mut(),
            descriptor.place(),
        )
    };
    match code {
        0 if owner.is_null() => Err(io::Error::other("the pipe has no owner")),
        // SAFETY: `owner` points into the descriptor, which is still allocated.
        0 => unsafe { sid_text(owner) },
        code => Err(io::Error::from_raw_os_error(code as i32)),
    }
}
