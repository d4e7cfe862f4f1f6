//! The system calls that tell who is at each end of a pipe.

use gleaner_core::windows::{Token, check, parse_descriptor, security_attributes};
use std::fs::OpenOptions;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, IntoRawHandle};
use std::ptr::null_mut;
use std::{io, process};
use tokio::net::windows::named_pipe::{NamedPipeClient, NamedPipeServer, ServerOptions};
use windows_sys::Win32::Security::{
    CheckTokenMembership, CreateWellKnownSid, GetTokenInformation, RevertToSelf, SECURITY_MAX_SID_SIZE, TOKEN_QUERY,
    TokenSessionId, WinBuiltinAdministratorsSid,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_OVERLAPPED, SECURITY_IDENTIFICATION};
use windows_sys::Win32::System::Pipes::ImpersonateNamedPipeClient;
use windows_sys::Win32::System::Threading::{GetCurrentThread, OpenThreadToken};

/// The token that the system noted when the visitor opened the pipe.
pub fn token_of_visitor(pipe: &NamedPipeServer) -> io::Result<Token> {
    // SAFETY: the pipe is open, and the thread is itself again before this returns.
    check(unsafe { ImpersonateNamedPipeClient(pipe.as_raw_handle()) })?;
    // SAFETY: the thread's own handle is always valid, and the call gives a new one.
    let token = unsafe { Token::from_call(|token| OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, 1, token)) };
    // SAFETY: it takes no arguments.
    if unsafe { RevertToSelf() } == 0 {
        // Going on would run the client as its visitor.
        process::abort();
    }
    token
}

pub fn session(token: &Token) -> io::Result<u32> {
    let mut session = 0_u32;
    // SAFETY: the token is open, and the number has the stated size.
    check(unsafe { GetTokenInformation(token.handle(), TokenSessionId, (&raw mut session).cast(), 4, &mut 0) })?;
    Ok(session)
}

/// Until an administrator elevates, the group counts only for denials, and so not here.
pub fn is_elevated_administrator(token: &Token) -> bool {
    let (mut group, mut size, mut is_member) = ([0_u32; SECURITY_MAX_SID_SIZE as usize / 4], SECURITY_MAX_SID_SIZE, 0);
    // SAFETY: the token is open, and `group` has the stated size and is filled before it is read.
    unsafe {
        CreateWellKnownSid(WinBuiltinAdministratorsSid, null_mut(), group.as_mut_ptr().cast(), &mut size) != 0
            && CheckTokenMembership(token.handle(), group.as_mut_ptr().cast(), &mut is_member) != 0
            && is_member != 0
    }
}

/// `descriptor` is in SDDL.
pub fn create_pipe(options: &ServerOptions, name: &str, descriptor: &str) -> io::Result<NamedPipeServer> {
    let descriptor = parse_descriptor(descriptor)?;
    let mut attributes = security_attributes(&descriptor);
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
