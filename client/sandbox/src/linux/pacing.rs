//! Keeping tasks out of the owner's way: the lowest priority, and freezing.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{self, Pid, Signal};

use super::{F_SETSIG, tree};

const IOPRIO_WHO_PROCESS: i32 = 1;
const IOPRIO_IDLE: i32 = 3 << 13;
/// Without privilege, the kernel takes one change of an autogroup in this time from the whole machine.
const AUTOGROUP_PAUSE: Duration = Duration::from_millis(100);
const AUTOGROUP_TRIES_MAX: u32 = 100;

static HAS_YIELDED: AtomicBool = AtomicBool::new(false);

/// Starts a session of the lowest weight, for runners to inherit. The caller must not lead a group.
pub fn lead_lowest_session() {
    if process::setsid().is_err() {
        return;
    }
    for _ in 0..AUTOGROUP_TRIES_MAX {
        match lower_session(std::process::id() as i32) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => thread::sleep(AUTOGROUP_PAUSE),
            _ => return,
        }
    }
}

/// Gives the calling thread, and whatever it starts, the lowest CPU and disk priority. Its tasks stay in its session.
pub fn yield_to_owner() {
    HAS_YIELDED.store(true, Ordering::Relaxed);
    let _ = process::setpriority_process(None, 19);
    // SAFETY: the only pointer is to a live local. Input's hang-up then sends SIGCONT, so that a frozen runner can
    // still end its task when its worker has gone.
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &libc::sched_param { sched_priority: 0 });
        libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_IDLE);
        libc::fcntl(0, libc::F_SETOWN, libc::getpid());
        libc::fcntl(0, F_SETSIG, libc::SIGCONT);
        libc::fcntl(0, libc::F_SETFL, libc::fcntl(0, libc::F_GETFL) | libc::O_ASYNC);
    }
}

pub fn has_yielded() -> bool {
    HAS_YIELDED.load(Ordering::Relaxed)
}

/// A session that a task has started has the usual weight at first.
pub fn lower_new_sessions() {
    let is_elsewhere = |pid: &i32| process::getsid(Pid::from_raw(*pid)) != process::getsid(None);
    for pid in tree::descendants().into_iter().filter(is_elsewhere) {
        if tree::proc_text(pid, "autogroup").is_some_and(|group| !group.trim_end().ends_with(" 19")) {
            let _ = lower_session(pid);
        }
    }
}

fn lower_session(pid: i32) -> io::Result<()> {
    fs::write(format!("/proc/{pid}/autogroup"), "19")
}

/// A process and all of its descendants. It must not have been reaped.
pub struct Tree(i32);

impl Tree {
    pub fn of(pid: u32) -> io::Result<Self> {
        Ok(Self(pid as i32))
    }

    /// May be repeated, to catch a process that has woken itself.
    pub fn freeze(&mut self) {
        let mut stopped = HashSet::new();
        // A fork may have been under way when its parent was stopped.
        loop {
            let known = stopped.len();
            signal(self.0, Signal::STOP);
            stopped.extend(tree::walk_from(self.0, |pid| signal(pid, Signal::STOP)));
            if stopped.len() == known {
                return;
            }
        }
    }

    /// Children go first, so that no shell sees one of them stopped.
    pub fn thaw(&mut self) {
        let mut pids = vec![self.0];
        tree::walk_from(self.0, |pid| pids.push(pid));
        pids.into_iter().rev().for_each(|pid| signal(pid, Signal::CONT));
    }
}

fn signal(pid: i32, signal: Signal) {
    let _ = Pid::from_raw(pid).map(|pid| process::kill_process(pid, signal));
}

/// What this process and its descendants have used, with those that have ended.
pub fn cpu_time_with_descendants() -> Duration {
    let ticks_of = |pid| {
        let stat = tree::proc_text(pid, "stat")?;
        // After the name come eleven other fields, and then its own and its reaped children's user and system time.
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
        times.map(|field| field.parse::<u64>().ok()).sum::<Option<u64>>()
    };
    let ticks: u64 = tree::descendants().into_iter().chain([std::process::id() as i32]).filter_map(ticks_of).sum();
    Duration::from_secs(ticks) / rustix::param::clock_ticks_per_second() as u32
}
