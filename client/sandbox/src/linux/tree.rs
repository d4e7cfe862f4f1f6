//! This process's descendants: listing, reaping and ending them.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io, mem, thread};

use rustix::process::{self, Pid, Signal};

use super::checked;
use crate::{context, shutting_down};

/// Leaves the processor to killed processes, which need it to exit.
const DYING_PAUSE: Duration = Duration::from_micros(200);

/// Held while a task starts, so that none slips past `end_all_tasks`.
static ENDED: Mutex<bool> = Mutex::new(false);

/// Kills every descendant, from any thread. No task starts afterwards.
pub fn end_all_tasks() {
    *ENDED.lock().unwrap_or_else(PoisonError::into_inner) = true;
    // A killed process cannot fork. One pass can miss a process that is changing parents.
    let mut killed = HashSet::new();
    let mut quiet_passes = 0;
    while quiet_passes < 3 && has_children() {
        let known = killed.len();
        killed.extend(walk(kill_with_group));
        quiet_passes = if killed.len() == known { quiet_passes + 1 } else { 0 };
        thread::sleep(DYING_PAUSE);
    }
}

/// Unlike a walk of `/proc`, this cannot miss one.
fn has_children() -> bool {
    use process::WaitIdOptions as Options;
    let any_kind = Options::from_bits_retain(libc::__WALL as u32);
    let found = process::waitid(process::WaitId::All, Options::EXITED | Options::NOHANG | Options::NOWAIT | any_kind);
    !matches!(found, Err(rustix::io::Errno::CHILD))
}

pub fn unless_ended<T>(start: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let ended = ENDED.lock().unwrap_or_else(PoisonError::into_inner);
    if *ended { Err(shutting_down()) } else { start() }
}

/// Makes orphans our children, so that no double fork leaves the tree.
pub fn adopt_orphans() -> io::Result<()> {
    // SAFETY: installs no handler. An inherited SIG_IGN would discard exit statuses.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    process::set_child_subreaper(Some(process::getpid())).map_err(context("cannot adopt orphans"))
}

/// Kills and reaps every child but these, with its descendants. No child may be started meanwhile.
pub fn end_orphans(own_children: &HashSet<u32>) {
    // One pass can miss a process that is changing parents.
    let mut quiet_passes = 0;
    while quiet_passes < 3 {
        let mut orphans = children(std::process::id() as i32);
        orphans.retain(|pid| !own_children.contains(&(*pid as u32)));
        quiet_passes = if orphans.is_empty() { quiet_passes + 1 } else { 0 };
        for orphan in orphans {
            kill_with_group(orphan);
            walk_from(orphan, kill_with_group);
            let _ = Pid::from_raw(orphan).map(|pid| process::waitpid(Some(pid), process::WaitOptions::NOHANG));
        }
        thread::sleep(DYING_PAUSE);
    }
}

pub fn require_child_lists() -> io::Result<()> {
    let cause = "the kernel does not list children in /proc (CONFIG_PROC_CHILDREN)";
    fs::metadata("/proc/thread-self/children").map(drop).map_err(context(cause))
}

pub fn descendants() -> Vec<i32> {
    walk(|_| ())
}

/// Whether a process or thread belongs to the task.
pub fn is_descendant(mut pid: i32) -> bool {
    while let Some(parent @ 1..) = status_field(pid, "PPid:") {
        if parent == u64::from(std::process::id()) {
            return true;
        }
        pid = parent as i32;
    }
    false
}

pub fn status_field(pid: i32, name: &str) -> Option<u64> {
    field(&proc_text(pid, "status")?, name)
}

/// Lossy, because a process chooses its own name.
pub fn proc_text(pid: i32, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

pub fn threads(pid: i32) -> impl Iterator<Item = i32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn walk(visit: impl FnMut(i32)) -> Vec<i32> {
    walk_from(std::process::id() as i32, visit)
}

/// Visits each descendant before listing its children.
pub fn walk_from(root: i32, mut visit: impl FnMut(i32)) -> Vec<i32> {
    let mut found = HashSet::new();
    let mut parents = vec![root];
    while let Some(parent) = parents.pop() {
        for child in children(parent) {
            if found.insert(child) {
                visit(child);
                parents.push(child);
            }
        }
    }
    found.into_iter().collect()
}

fn children(pid: i32) -> Vec<i32> {
    let mut children = Vec::new();
    for list in threads(pid).filter_map(|id| proc_text(pid, &format!("task/{id}/children"))) {
        children.extend(list.split_whitespace().filter_map(|child| child.parse::<i32>().ok()));
    }
    children
}

/// No fork outruns a signal to its group. A task starts in a group of its own, and can join no other task's.
pub fn kill_with_group(pid: i32) {
    let Some(pid) = Pid::from_raw(pid) else { return };
    if let Ok(group) = process::getpgid(Some(pid))
        && group != process::getpgrp()
        && !group.is_init()
    {
        let _ = process::kill_process_group(group, Signal::KILL);
    }
    let _ = process::kill_process(pid, Signal::KILL);
}

pub struct Exit {
    pub pid: i32,
    pub status: i32,
    /// The most that it, or any one descendant that it waited for, held resident.
    pub peak_bytes: u64,
}

pub enum Reaped {
    One(Exit),
    AllRunning,
    NoChildren,
}

pub fn reap() -> io::Result<Reaped> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals.
    match checked(unsafe { libc::wait4(-1, &mut status, libc::WNOHANG | libc::__WALL, &mut usage) }) {
        Ok(0) => Ok(Reaped::AllRunning),
        Ok(pid) => Ok(Reaped::One(Exit { pid, status, peak_bytes: usage.ru_maxrss as u64 * 1024 })),
        Err(error) if error.raw_os_error() == Some(libc::ECHILD) => Ok(Reaped::NoChildren),
        Err(error) => Err(error),
    }
}

/// Kills and reaps until no child is left. Returns the largest peak of memory among them.
pub fn end() -> io::Result<u64> {
    let mut peak_bytes = 0;
    loop {
        match reap()? {
            Reaped::One(exit) => peak_bytes = peak_bytes.max(exit.peak_bytes),
            Reaped::NoChildren => return Ok(peak_bytes),
            Reaped::AllRunning => {
                walk(kill_with_group);
                thread::sleep(DYING_PAUSE);
            }
        }
    }
}
