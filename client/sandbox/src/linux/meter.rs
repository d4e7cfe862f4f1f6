//! Measures a task's processes, memory and disk against its limits.
//!
//! Processes are counted rather than refused. `RLIMIT_NPROC` is shared with the owner and does not
//! bind root, and a `fork` that waits for a seccomp supervisor can fail with `EINTR`, which shells
//! do not retry.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use super::confine::Sandbox;
use super::{disk, pacing, tree};
use crate::sampling::{MEMORY_INTERVAL, when_due};
use crate::{Ending, Launch, TICK, context};

/// Threads use up process ids too. At 256 processes this leaves room for any JVM or BLAS.
const THREADS_PER_PROCESS: u64 = 16;

/// The id that the system gave out last: a cheap bound on how many processes are new.
pub struct PidCounter(File);

impl PidCounter {
    pub fn open() -> io::Result<Self> {
        File::open("/proc/loadavg").map(Self).map_err(context("/proc/loadavg"))
    }

    fn last(&self) -> Option<u64> {
        let mut text = [0; 128];
        let length = self.0.read_at(&mut text, 0).ok()?;
        str::from_utf8(&text[..length]).ok()?.split_whitespace().last()?.parse().ok()
    }
}

pub struct Meter<'a> {
    launch: &'a Launch<'a>,
    pids: &'a PidCounter,
    /// While the last id given out is in this range, the task cannot have passed its process cap.
    safe_pids: std::ops::Range<u64>,
    next_memory: Instant,
    next_disk: Instant,
    peak_bytes: u64,
}

impl<'a> Meter<'a> {
    pub fn new(launch: &'a Launch<'a>, pids: &'a PidCounter) -> Self {
        let now = Instant::now();
        let (next_memory, next_disk) = (now + MEMORY_INTERVAL, now + TICK);
        Self { launch, pids, safe_pids: 0..0, next_memory, next_disk, peak_bytes: 0 }
    }

    /// Takes the measurements that are due.
    pub fn check(&mut self, sandbox: Option<&Sandbox>) -> Option<Ending> {
        let (launch, limits) = (self.launch, self.launch.limits);
        if !self.pids.last().is_some_and(|last| self.safe_pids.contains(&last))
            && let Some(ending) = self.check_processes()
        {
            return Some(ending);
        }
        let over_memory = |cap: u64| {
            let shared_bytes = sandbox.map_or(0, Sandbox::shared_memory_bytes);
            shared_bytes > cap || resident_exceeds(cap)
        };
        if when_due(&mut self.next_memory, MEMORY_INTERVAL, limits.memory_bytes, over_memory) {
            return Some(Ending::OverMemory);
        }
        if pacing::has_yielded() && Instant::now() >= self.next_disk {
            pacing::lower_new_sessions();
        }
        let over_disk = |cap| disk::exceeds(launch, &tree::descendants(), cap);
        when_due(&mut self.next_disk, TICK, limits.disk_bytes, over_disk).then_some(Ending::OverDisk)
    }

    pub fn check_processes(&mut self) -> Option<Ending> {
        let cap = u64::from(self.launch.limits.processes?);
        let last_pid = self.pids.last();
        let processes = tree::descendants();
        let threads = processes.iter().flat_map(|&pid| tree::threads(pid)).count() as u64;
        let room = cap.checked_sub(processes.len() as u64);
        let Some(room) = room.min((cap * THREADS_PER_PROCESS).checked_sub(threads)) else {
            return Some(Ending::OverProcesses);
        };
        // Less one: a process has its id a moment before it is listed.
        self.safe_pids = last_pid.map_or(0..0, |last| last..last + room);
        None
    }

    pub fn note_peak(&mut self, bytes: u64) {
        self.peak_bytes = self.peak_bytes.max(bytes);
    }

    /// Catches a task that passed a limit between two measurements, and then ended.
    pub fn judge_afterwards(&self, ending: Ending) -> Ending {
        let limits = self.launch.limits;
        // The kernel starts a child's peak at ours, because the child began in our memory.
        let own_peak = || tree::status_field(std::process::id() as i32, "VmHWM:").unwrap_or(0) * 1024;
        let file_too_large = ending == Ending::Signalled(libc::SIGXFSZ);
        if limits.memory_bytes.is_some_and(|cap| self.peak_bytes > cap && self.peak_bytes > own_peak()) {
            Ending::OverMemory
        } else if limits.disk_bytes.is_some_and(|cap| file_too_large || disk::exceeds(self.launch, &[], cap)) {
            Ending::OverDisk
        } else {
            ending
        }
    }
}

fn resident_exceeds(cap_bytes: u64) -> bool {
    let resident: Vec<_> = tree::descendants().into_iter().filter_map(resident_kib).collect();
    // Pages shared after a fork must count once, but finding them is slow, so it comes second.
    let proportional_kib = |&(id, resident_kib): &(i32, u64)| {
        let rollup = tree::proc_text(id, "smaps_rollup");
        let kib = rollup.and_then(|text| tree::field(&text, "Pss:"));
        // Unreadable either because it forbids it, or because it has just exited.
        kib.or_else(|| tree::status_field(id, "VmRSS:")).unwrap_or(0).min(resident_kib)
    };
    resident.iter().map(|(_, kib)| kib).sum::<u64>() * 1024 > cap_bytes
        && resident.iter().map(proportional_kib).sum::<u64>() * 1024 > cap_bytes
}

/// Asks a live thread, because a process whose first thread has exited reports no memory.
fn resident_kib(pid: i32) -> Option<(i32, u64)> {
    tree::threads(pid).find_map(|id| Some((id, tree::status_field(id, "VmRSS:")?)))
}
