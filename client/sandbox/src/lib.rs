//! Runs a program within limits, and on Linux and Windows in a sandbox. `docs/sandbox.md` lists the guarantees.
//!
//! A process owns one [`Launcher`] and starts no other children: every descendant of the process
//! counts as part of the running task.

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod linux;
        mod sampling;
        use linux as system;
    }
    windows => {
        mod sampling;
        mod windows;
        use windows as system;
    }
    _ => {
        mod portable;
        use portable as system;
    }
}
mod output;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use system::{Tree, cpu_time_with_descendants, empty_folder, end_all_tasks, open_settled, yield_to_owner};
#[cfg(windows)]
pub use windows::{close_network_to_tasks_of, remove_network_filters};

#[cfg(target_os = "linux")]
pub use system::{adopt_orphans, end_orphans, lead_lowest_session};

const TICK: Duration = Duration::from_millis(200);

/// Runs one task at a time.
pub struct Launcher(system::Launcher);

impl Launcher {
    /// For a user's own runs: no sandbox, but limits and the end of the process tree.
    pub fn unconfined() -> io::Result<Self> {
        system::Launcher::unconfined().map(Self)
    }

    /// Fails, naming the cause, on a system that cannot give the sandbox's guarantees.
    pub fn confined(openings: &Openings) -> io::Result<Self> {
        system::Launcher::confined(openings).map(Self)
    }

    /// Returns only when the whole process tree is gone, also when `observe` fails.
    /// Limits are not checked while `observe` blocks.
    pub fn run(&mut self, launch: &Launch, observe: &mut dyn FnMut(Event) -> io::Result<()>) -> io::Result<Ending> {
        self.0.run(launch, observe)
    }

    /// Checks that a real task can write in its folder, and cannot touch a file beside it.
    /// On Windows, also that the network is closed to it, unless it was opened.
    pub fn self_test(&mut self, scratch_folder: &Path) -> io::Result<()> {
        // Several runners may test themselves in one scratch folder at once.
        let root = std::path::absolute(scratch_folder)?.join(format!("self-test-{}", std::process::id()));
        let result = fs::create_dir_all(&root).and_then(|()| system::self_test(&mut self.0, &root));
        let removed = empty_folder(&root).and_then(|()| fs::remove_dir(&root));
        result.and(removed).map_err(context("the sandbox's self-test failed"))
    }
}

/// What the administrator opens to every task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Openings {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
}

/// Caps on a task's whole process tree.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    pub time: Option<Duration>,
    /// Resident memory.
    pub memory_bytes: Option<u64>,
    /// The content of the writable folders.
    pub disk_bytes: Option<u64>,
    /// Standard output and standard error together.
    pub output_bytes: Option<u64>,
    pub processes: Option<u32>,
}

pub struct Launch<'a> {
    /// An absolute path.
    pub program: &'a Path,
    /// The whole of `argv`, with `argv[0]`.
    pub arguments: &'a [String],
    /// The whole environment.
    pub environment: &'a [(OsString, OsString)],
    /// The null device if absent.
    pub stdin: Option<&'a File>,
    /// The working folder.
    pub folder: &'a Path,
    /// Folders, not links to them, with the working one among them.
    pub writable: &'a [PathBuf],
    /// Files and folders to read and execute.
    pub readable: &'a [PathBuf],
    pub limits: Limits,
}

pub enum Event<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    /// Comes about every 200 ms while the task runs.
    Tick,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    OverMemory,
    OverDisk,
    OverOutput,
    OverProcesses,
    /// The program could not be executed, for this cause.
    NotStarted(String),
}

type Observer<'a> = &'a mut dyn FnMut(Event) -> io::Result<()>;

/// Puts what was being done in front of an error's text.
fn context<E: Into<io::Error>>(what: impl std::fmt::Display) -> impl FnOnce(E) -> io::Error {
    move |error| {
        let error = error.into();
        io::Error::new(error.kind(), format!("{what}: {error}"))
    }
}

fn shutting_down() -> io::Error {
    io::Error::other("no task starts after all tasks were ended")
}
