//! Starting a task's main process. It is in its job from the first, and inherits only its three streams.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use gleaner_core::windows::{check, wide};
use windows_sys::Win32::Foundation::{DuplicateHandle, HANDLE, TRUE};
use windows_sys::Win32::Storage::FileSystem::{FILE_GENERIC_READ, FILE_GENERIC_WRITE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SEM_NOOPENFILEERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::Threading::*;

use super::command_line::{CommandLine, environment_block};
use super::confine::Confinement;
use super::job::Job;
use super::process::Process;
use crate::{Launch, context};

pub struct Child {
    pub process: Process,
    pub job: Arc<Job>,
    pub outputs: [PipeReader; 2],
}

/// A missing DLL or a crash would otherwise wait for a click. Children inherit this.
pub fn show_no_error_dialogs() {
    // SAFETY: it takes no pointers.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX) };
}

impl Child {
    /// The inner error is the cause for which the program did not start.
    pub fn start(launch: &Launch, job: Arc<Job>, confinement: Option<Confinement>) -> io::Result<Result<Self, String>> {
        let command = CommandLine::new(launch.program, launch.arguments.get(1..).unwrap_or_default());
        let (command, environment) = match (command, environment_block(launch.environment)) {
            (Ok(command), Ok(environment)) => (command, environment),
            (Err(cause), _) | (_, Err(cause)) => return Ok(Err(cause)),
        };
        let stdin =
            launch.stdin.map_or_else(|| File::open("NUL"), File::try_clone).map_err(context("standard input"))?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let streams = [
            inheritable(stdin.as_handle(), FILE_GENERIC_READ)?,
            inheritable(stdout_end.as_handle(), FILE_GENERIC_WRITE)?,
            inheritable(stderr_end.as_handle(), FILE_GENERIC_WRITE)?,
        ];
        let (handles, jobs) = (streams.each_ref().map(AsRawHandle::as_raw_handle), [job.as_raw_handle()]);
        let mut attributes =
            Attributes::new(&[(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &handles), (PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs)])?;
        let mut desktop = confinement.as_ref().map(|confinement| wide(confinement.desktop));
        let startup = STARTUPINFOEXW {
            StartupInfo: STARTUPINFOW {
                cb: size_of::<STARTUPINFOEXW>() as u32,
                lpDesktop: desktop.as_mut().map_or(null_mut(), |name| name.as_mut_ptr()),
                dwFlags: STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK,
                hStdInput: handles[0],
                hStdOutput: handles[1],
                hStdError: handles[2],
                ..Default::default()
            },
            lpAttributeList: attributes.list(),
        };
        // A confined task must not share the client's console. Ctrl-C is for `gleaner`, which then ends its tasks.
        let console = if confinement.is_some() { CREATE_NO_WINDOW } else { CREATE_NEW_PROCESS_GROUP };
        let (program, mut line) = (wide(&command.program), wide(&command.line));
        let (folder, mut started) = (wide(dunce::simplified(launch.folder)), PROCESS_INFORMATION::default());
        // SAFETY: the strings end with NUL, and all that is pointed to outlives the call. No token means our own.
        let created = check(unsafe {
            CreateProcessAsUserW(
                confinement.as_ref().map_or(null_mut(), |confinement| confinement.token.handle()),
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                TRUE,
                console | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                environment.as_ptr().cast(),
                folder.as_ptr(),
                (&raw const startup).cast(),
                &mut started,
            )
        });
        if let Err(error) = created {
            return Ok(Err(error.to_string()));
        }
        // SAFETY: the call gave us these two handles.
        let [process, _] = [started.hProcess, started.hThread].map(|new| unsafe { OwnedHandle::from_raw_handle(new) });
        Ok(Ok(Self { process: Process(process), job, outputs: [stdout, stderr] }))
    }
}

fn inheritable(handle: BorrowedHandle, access: u32) -> io::Result<OwnedHandle> {
    let mut copy = null_mut();
    // SAFETY: the handle is open, and the copy is ours.
    unsafe {
        let own = GetCurrentProcess();
        check(DuplicateHandle(own, handle.as_raw_handle(), own, &mut copy, access, TRUE, 0))?;
        Ok(OwnedHandle::from_raw_handle(copy))
    }
}

/// It points to the lists of handles that it was made from.
struct Attributes<'a>(Vec<usize>, std::marker::PhantomData<&'a [HANDLE]>);

impl<'a> Attributes<'a> {
    fn new(lists: &[(u32, &'a [HANDLE])]) -> io::Result<Self> {
        let (count, mut bytes) = (lists.len() as u32, 0);
        // SAFETY: the first call gives the size of the buffer that the second fills. The lists outlive the result.
        unsafe {
            InitializeProcThreadAttributeList(null_mut(), count, 0, &mut bytes);
            let mut buffer = vec![0; bytes.div_ceil(size_of::<usize>())];
            check(InitializeProcThreadAttributeList(buffer.as_mut_ptr().cast(), count, 0, &mut bytes))?;
            let mut attributes = Self(buffer, std::marker::PhantomData);
            for &(kind, handles) in lists {
                let (list, value, bytes) = (attributes.list(), handles.as_ptr().cast(), size_of_val(handles));
                check(UpdateProcThreadAttribute(list, 0, kind as usize, value, bytes, null_mut(), null()))?;
            }
            Ok(attributes)
        }
    }

    fn list(&mut self) -> LPPROC_THREAD_ATTRIBUTE_LIST {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for Attributes<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` initialised it.
        unsafe { DeleteProcThreadAttributeList(self.list()) };
    }
}
