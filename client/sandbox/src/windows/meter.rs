//! Measures a task's processes, memory and disk against its limits.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::windows::fs::MetadataExt;
use std::time::Instant;

use super::folder::{open_itself, verbatim};
use super::job::Job;
use super::process::Process;
use crate::sampling::{DEPTH_MAX, FILE_BYTES_MIN, MEMORY_INTERVAL, when_due};
use crate::{Ending, Launch, TICK};

pub struct Meter<'a> {
    launch: &'a Launch<'a>,
    job: &'a Job,
    next_memory: Instant,
    next_disk: Instant,
}

impl<'a> Meter<'a> {
    pub fn new(launch: &'a Launch<'a>, job: &'a Job) -> Self {
        let now = Instant::now();
        Self { launch, job, next_memory: now + MEMORY_INTERVAL, next_disk: now + TICK }
    }

    /// Takes the measurements that are due.
    pub fn check(&mut self) -> io::Result<Option<Ending>> {
        let (launch, job) = (self.launch, self.job);
        if let Some(ending) = self.check_processes()? {
            return Ok(Some(ending));
        }
        let over_memory = |cap| job.was_refused_memory() || resident_bytes(job) > cap;
        if when_due(&mut self.next_memory, MEMORY_INTERVAL, launch.limits.memory_bytes, over_memory) {
            return Ok(Some(Ending::OverMemory));
        }
        let over_disk = |cap| disk_exceeds(launch, cap);
        Ok(when_due(&mut self.next_disk, TICK, launch.limits.disk_bytes, over_disk).then_some(Ending::OverDisk))
    }

    pub fn check_processes(&self) -> io::Result<Option<Ending>> {
        let Some(cap) = self.launch.limits.processes else { return Ok(None) };
        Ok((self.job.process_ids()?.len() > cap as usize).then_some(Ending::OverProcesses))
    }

    /// Catches a task that passed a limit between two measurements, and then ended.
    pub fn judge_afterwards(&self, main: &Process) -> Option<Ending> {
        let limits = self.launch.limits;
        if limits.memory_bytes.is_some_and(|cap| self.job.was_refused_memory() || main.peak_bytes() > cap) {
            return Some(Ending::OverMemory);
        }
        limits.disk_bytes.is_some_and(|cap| disk_exceeds(self.launch, cap)).then_some(Ending::OverDisk)
    }
}

fn resident_bytes(job: &Job) -> u64 {
    let processes = job.process_ids().into_iter().flatten().filter_map(|id| job.open(id, 0).ok()?);
    processes.map(|process| process.own_resident_bytes()).sum()
}

fn disk_exceeds(launch: &Launch, cap_bytes: u64) -> bool {
    let identity = |file: &winapi_util::file::Information| (file.volume_serial_number(), file.file_index());
    // Standard input may have a name in one of the folders.
    let stdin = launch.stdin.and_then(|file| winapi_util::file::information(file).ok());
    let (mut seen, mut bytes) = (stdin.iter().map(identity).collect::<HashSet<_>>(), 0_u64);
    let mut pending: Vec<_> = launch.writable.iter().flat_map(|folder| verbatim(folder)).map(|top| (top, 0)).collect();
    // The task may be running, so any entry may be gone when we come to it.
    while let Some((folder, depth)) = pending.pop() {
        let entries = match fs::read_dir(&folder) {
            _ if depth > DEPTH_MAX => return true,
            Err(error) if error.kind() == ErrorKind::PermissionDenied && folder.exists() => return true,
            entries => entries.into_iter().flatten().flatten(),
        };
        for entry in entries {
            // A listing gives a file's size as it was when the file was last closed.
            let file = open_itself(&entry.path(), 0).and_then(winapi_util::file::information).ok();
            if file.as_ref().is_some_and(|file| !seen.insert(identity(file))) {
                continue;
            }
            let listed_bytes = || entry.metadata().map_or(0, |listed| listed.file_size());
            bytes = bytes.saturating_add(file.map_or_else(listed_bytes, |file| file.file_size()).max(FILE_BYTES_MIN));
            if bytes > cap_bytes {
                return true;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push((entry.path(), depth + 1));
            }
        }
    }
    false
}
