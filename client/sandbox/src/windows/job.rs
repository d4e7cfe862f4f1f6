//! Job objects. A process cannot leave one, and its children are born into it.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use gleaner_core::windows::check;
use windows_sys::Win32::Foundation::{ERROR_MORE_DATA, HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::IO::{CreateIoCompletionPort, GetQueuedCompletionStatus};
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::SystemServices::JOB_OBJECT_MSG_JOB_MEMORY_LIMIT;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetPriorityClass, IDLE_PRIORITY_CLASS, PROCESS_QUERY_INFORMATION, PROCESS_SYNCHRONIZE,
};

use super::process::{Process, owned};
use crate::Limits;

/// The cap is on resident memory, but a job limits commit charge, of which libraries take much more than they touch.
const COMMIT_PER_RESIDENT_BYTE: u64 = 2;
const COMMIT_SLACK_BYTES: u64 = 256 << 20;
/// The eight that every Windows 10 has: others' windows, the clipboard both ways, system and display settings,
/// global atoms, desktops, and logging off.
const UI_RESTRICTIONS: u32 = 0xff;
/// A process that is stuck in a driver cannot be ended.
const ENDING_TIME_MAX: Duration = Duration::from_secs(60);
const ENDING_POLL: Duration = Duration::from_millis(1);
/// Bounds the time that one look at the job's messages takes.
const MESSAGES_MAX: usize = 1000;

pub struct Job {
    handle: OwnedHandle,
    messages: Option<OwnedHandle>,
}

impl Job {
    /// One with no limits.
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call returns a new handle, or null.
        Ok(Self { handle: unsafe { owned(CreateJobObjectW(null(), null())) }?, messages: None })
    }

    /// Its processes end with our handle, and so with this process. The kernel holds them a little above their
    /// caps, where the meter finds them.
    pub fn for_task(caps: &Limits, is_confined: bool) -> io::Result<Self> {
        let (mut job, mut limits) = (Self::new()?, JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default());
        let basic = &mut limits.BasicLimitInformation;
        basic.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(count) = caps.processes {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_ACTIVE_PROCESS;
            basic.ActiveProcessLimit = count.saturating_add(1);
        }
        // SAFETY: it takes no pointers.
        if unsafe { GetPriorityClass(GetCurrentProcess()) } == IDLE_PRIORITY_CLASS {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_PRIORITY_CLASS;
            basic.PriorityClass = IDLE_PRIORITY_CLASS;
        }
        if let Some(bytes) = caps.memory_bytes {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_JOB_MEMORY;
            let commit_bytes = bytes.saturating_mul(COMMIT_PER_RESIDENT_BYTE).saturating_add(COMMIT_SLACK_BYTES);
            limits.JobMemoryLimit = commit_bytes.try_into().unwrap_or(usize::MAX);
            // SAFETY: the call returns a new handle, or null.
            let port = unsafe { owned(CreateIoCompletionPort(INVALID_HANDLE_VALUE, null_mut(), 0, 1)) }?;
            let link =
                JOBOBJECT_ASSOCIATE_COMPLETION_PORT { CompletionKey: null_mut(), CompletionPort: port.as_raw_handle() };
            job.set(JobObjectAssociateCompletionPortInformation, &link)?;
            job.messages = Some(port);
        }
        job.set(JobObjectExtendedLimitInformation, &limits)?;
        if is_confined {
            let all = JOBOBJECT_BASIC_UI_RESTRICTIONS { UIRestrictionsClass: UI_RESTRICTIONS };
            job.set(JobObjectBasicUIRestrictions, &all)?;
        }
        Ok(job)
    }

    /// Only for a job that has no other limits.
    pub fn set_ends_with_handle(&self, ends: bool) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = if ends { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
        self.set(JobObjectExtendedLimitInformation, &limits)
    }

    pub fn add(&self, process: &Process) -> io::Result<()> {
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(self.as_raw_handle(), process.handle()) })
    }

    pub fn holds(&self, process: &Process) -> bool {
        let mut holds = 0;
        // SAFETY: both handles are open, and the pointer is to a local.
        unsafe { IsProcessInJob(process.handle(), self.as_raw_handle(), &mut holds) != 0 && holds != 0 }
    }

    /// With those of the jobs inside it.
    pub fn process_ids(&self) -> io::Result<Vec<u32>> {
        // The first word holds two counts, and each further word an id.
        let mut words = vec![0_u64; 512];
        while let Err(error) = self.query(JobObjectBasicProcessIdList, &mut words[..]) {
            if error.raw_os_error() != Some(ERROR_MORE_DATA as i32) {
                return Err(error);
            }
            words.resize(words.len() * 2, 0);
        }
        Ok(words[1..].iter().take((words[0] >> 32) as usize).map(|&id| id as u32).collect())
    }

    /// `None` if it has ended, even if another process now has its id.
    pub fn open(&self, id: u32, access: u32) -> io::Result<Option<Process>> {
        match Process::open(id, access | PROCESS_QUERY_INFORMATION) {
            Ok(process) => Ok(self.holds(&process).then_some(process)),
            Err(error) if self.process_ids()?.contains(&id) && error.kind() == io::ErrorKind::PermissionDenied => {
                Err(error)
            }
            Err(_) => Ok(None),
        }
    }

    /// Whether the kernel has refused memory to one of its processes since the last call.
    pub fn was_refused_memory(&self) -> bool {
        let Some(port) = &self.messages else { return false };
        let next = || {
            let (mut message, mut key, mut detail) = (0, 0, null_mut());
            // SAFETY: the pointers are to locals.
            let got =
                unsafe { GetQueuedCompletionStatus(port.as_raw_handle(), &mut message, &mut key, &mut detail, 0) };
            (got != 0).then_some(message)
        };
        std::iter::from_fn(next).take(MESSAGES_MAX).any(|message| message == JOB_OBJECT_MSG_JOB_MEMORY_LIMIT)
    }

    /// With that of its ended processes.
    pub fn cpu_time(&self) -> io::Result<Duration> {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        self.query(JobObjectBasicAccountingInformation, &mut counts)?;
        Ok(Duration::from_micros((counts.TotalUserTime + counts.TotalKernelTime) as u64 / 10))
    }

    pub fn kill(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        check(unsafe { TerminateJobObject(self.as_raw_handle(), 1) })
    }

    /// Returns when its processes have gone, and so hold no files open.
    pub fn end(&self) -> io::Result<()> {
        let started = Instant::now();
        // A process leaves the list a moment before its files are closed.
        let mut ending: Vec<_> =
            self.process_ids()?.into_iter().filter_map(|id| self.open(id, PROCESS_SYNCHRONIZE).ok()?).collect();
        while !ending.is_empty() || !self.process_ids()?.is_empty() {
            self.kill()?;
            if started.elapsed() > ENDING_TIME_MAX {
                return Err(io::Error::other("a process of the task cannot be ended"));
            }
            ending.retain(|process| process.wait(ENDING_POLL).is_none());
            std::thread::yield_now();
        }
        Ok(())
    }

    pub fn as_raw_handle(&self) -> HANDLE {
        self.handle.as_raw_handle()
    }

    fn set<T>(&self, class: JOBOBJECTINFOCLASS, value: &T) -> io::Result<()> {
        let (pointer, bytes) = (std::ptr::from_ref(value).cast(), size_of::<T>() as u32);
        // SAFETY: the size is the value's.
        check(unsafe { SetInformationJobObject(self.as_raw_handle(), class, pointer, bytes) })
    }

    fn query<T: ?Sized>(&self, class: JOBOBJECTINFOCLASS, value: &mut T) -> io::Result<()> {
        let (bytes, pointer) = (size_of_val(value) as u32, std::ptr::from_mut(value).cast());
        // SAFETY: the size is the value's, and this module asks only for plain numbers.
        check(unsafe { QueryInformationJobObject(self.as_raw_handle(), class, pointer, bytes, null_mut()) })
    }
}
