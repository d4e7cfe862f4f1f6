//! Other processes, through their handles.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::time::Duration;

use gleaner_core::windows::{Token, check};
use windows_sys::Win32::Foundation::{FALSE, HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::Security::TOKEN_QUERY;
use windows_sys::Win32::System::ProcessStatus::{K32EnumProcesses, K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    GetExitCodeProcess, OpenProcess, OpenProcessToken, QueryFullProcessImageNameW, WaitForSingleObject,
};

const PROCESSES_MAX: usize = 1 << 14;

// The documented calls suspend one thread at a time, and so race with new threads.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtSuspendProcess(process: HANDLE) -> i32;
    fn NtResumeProcess(process: HANDLE) -> i32;
}

pub struct Process(pub OwnedHandle);

impl Process {
    pub fn open(id: u32, access: u32) -> io::Result<Self> {
        // SAFETY: the call returns a new handle, or null.
        unsafe { owned(OpenProcess(access, FALSE, id)) }.map(Self)
    }

    pub fn all_ids() -> io::Result<Vec<u32>> {
        let (mut ids, mut bytes) = (vec![0; PROCESSES_MAX], 0);
        // SAFETY: the size is the buffer's.
        check(unsafe { K32EnumProcesses(ids.as_mut_ptr(), size_of_val(&ids[..]) as u32, &mut bytes) })?;
        ids.truncate(bytes as usize / size_of::<u32>());
        Ok(ids)
    }

    /// The name of its program's file, in lower case.
    pub fn name(&self) -> Option<String> {
        let mut path = [0; 1024];
        let mut length = path.len() as u32;
        // SAFETY: the length is the buffer's.
        check(unsafe { QueryFullProcessImageNameW(self.handle(), 0, path.as_mut_ptr(), &mut length) }).ok()?;
        String::from_utf16_lossy(&path[..length as usize]).rsplit('\\').next().map(str::to_lowercase)
    }

    pub fn token(&self) -> io::Result<Token> {
        // SAFETY: the handle is open, and the call gives a new one.
        unsafe { Token::from_call(|token| OpenProcessToken(self.handle(), TOKEN_QUERY, token)) }
    }

    /// Its exit status, if it ends within this time.
    pub fn wait(&self, time: Duration) -> Option<i32> {
        let mut status = 0;
        // SAFETY: the handle is open, and the pointer is to a local.
        unsafe {
            let has_ended = WaitForSingleObject(self.handle(), time.as_millis() as u32) == WAIT_OBJECT_0;
            has_ended.then(|| if GetExitCodeProcess(self.handle(), &mut status) == 0 { -1 } else { status as i32 })
        }
    }

    /// A bound on the resident memory that is its alone: its working set also holds shared libraries, and its
    /// commit charge also holds pages that it has never touched.
    pub fn own_resident_bytes(&self) -> u64 {
        let counters = self.memory();
        counters.WorkingSetSize.min(counters.PagefileUsage) as u64
    }

    pub fn peak_bytes(&self) -> u64 {
        let counters = self.memory();
        counters.PeakWorkingSetSize.min(counters.PeakPagefileUsage) as u64
    }

    /// Each call needs a `resume` of its own.
    pub fn suspend(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { NtSuspendProcess(self.handle()) >= 0 }
    }

    pub fn resume(&self) {
        // SAFETY: the handle is open.
        unsafe { NtResumeProcess(self.handle()) };
    }

    pub fn handle(&self) -> HANDLE {
        self.0.as_raw_handle()
    }

    fn memory(&self) -> PROCESS_MEMORY_COUNTERS {
        let mut counters = PROCESS_MEMORY_COUNTERS::default();
        // SAFETY: the size is that of the local. A failure leaves it zero.
        unsafe { K32GetProcessMemoryInfo(self.handle(), &mut counters, size_of_val(&counters) as u32) };
        counters
    }
}

/// # Safety
/// The handle must be new, or else null with the thread's last error set.
pub unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the caller's promise.
    unsafe { HandleOrNull::from_raw_handle(handle) }.try_into().map_err(|_| io::Error::last_os_error())
}
