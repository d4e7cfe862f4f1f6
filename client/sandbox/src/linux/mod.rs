//! Linux. A spawner thread carries what tasks inherit (the seccomp filter, no capabilities), so
//! the caller's thread stays unrestricted, watches the task and answers its supervised calls.

mod child;
mod confine;
mod disk;
mod folder;
mod meter;
mod pacing;
mod self_test;
mod settled;
mod spawner;
#[cfg(test)]
mod tests;
mod tree;
mod watch;

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};

use crate::{Ending, Launch, Observer, Openings, context};
use child::{Descriptors, Plan};
use confine::{Abi, Sandbox};
use meter::{Meter, PidCounter};
use spawner::Spawner;
use watch::{Pipes, Watch};

pub use folder::empty_folder;
pub use pacing::{Tree, cpu_time_with_descendants, lead_lowest_session, yield_to_owner};
pub use self_test::self_test;
pub use settled::open_settled;
pub use tree::{adopt_orphans, end_all_tasks, end_orphans};

/// The `fcntl` that chooses a descriptor's signal, which libc lacks.
const F_SETSIG: i32 = 10;
/// A pipe's default capacity.
const READ_BYTES: usize = 64 << 10;

pub struct Launcher {
    spawner: Spawner,
    sandbox: Option<Sandbox>,
    null_device: File,
    pids: PidCounter,
    buffer: Vec<u8>,
}

impl Launcher {
    pub fn unconfined() -> io::Result<Self> {
        let (spawner, ()) = Spawner::start(|| Ok(()))?;
        Self::new(spawner, None)
    }

    pub fn confined(openings: &Openings) -> io::Result<Self> {
        Self::confined_with(openings, Abi::of_kernel()?)
    }

    fn confined_with(openings: &Openings, abi: Abi) -> io::Result<Self> {
        tree::require_child_lists()?;
        let network = openings.network;
        let (spawner, listener) = Spawner::start(move || confine::restrict_thread(abi, network))?;
        Self::new(spawner, Some(Sandbox::new(openings, abi, listener)?))
    }

    fn new(spawner: Spawner, sandbox: Option<Sandbox>) -> io::Result<Self> {
        tree::adopt_orphans()?;
        let null_device = File::open("/dev/null").map_err(context("/dev/null"))?;
        let pids = PidCounter::open()?;
        Ok(Self { spawner, sandbox, null_device, pids, buffer: vec![0; READ_BYTES] })
    }

    pub fn run(&mut self, launch: &Launch, observe: Observer) -> io::Result<Ending> {
        let pipes = Pipes::new()?;
        let [stdout, stderr] = pipes.write_ends();
        let stdin = launch.stdin.unwrap_or(&self.null_device).as_raw_fd();
        let ruleset = self.sandbox.as_mut().map(|sandbox| sandbox.prepare(launch)).transpose()?;
        let descriptors = Descriptors { standard: [stdin, stdout, stderr], ruleset };
        let Ok(plan) = Plan::new(launch, descriptors) else {
            return Ok(Ending::NotStarted("an argument or variable holds a NUL byte".into()));
        };
        let child = match tree::unless_ended(|| self.spawner.spawn(plan))? {
            Ok(child) => child,
            Err(cause) => return tree::end().map(|_| Ending::NotStarted(cause)),
        };
        let meter = Meter::new(launch, &self.pids);
        let ending =
            Watch::new(launch, child, pipes, meter, &mut self.buffer).until_gone(self.sandbox.as_mut(), observe);
        if let Some(sandbox) = &mut self.sandbox {
            sandbox.forget_task();
        }
        ending
    }
}

/// A path to exactly the file behind a descriptor, for calls that refuse an `O_PATH` descriptor.
fn path_to(descriptor: BorrowedFd) -> PathBuf {
    Path::new("/proc/self/fd").join(descriptor.as_raw_fd().to_string())
}

/// Turns the C convention of -1 and `errno` into a result.
fn checked<T: Copy + Into<i64>>(returned: T) -> io::Result<T> {
    if returned.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(returned) }
}
