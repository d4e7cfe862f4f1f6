//! The processes that Gleaner's programs start, as `/proc` shows them.

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};
use std::fs;

/// The processes that have this word as an argument.
pub fn processes_with(word: &str) -> Vec<i32> {
    let pids = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let has_word = |line: Vec<u8>| line.split(|byte| *byte == 0).any(|argument| argument == word.as_bytes());
    pids.filter(|pid| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(has_word)).collect()
}

/// Numbered as in proc(5).
pub fn stat_field(pid: i32, number: usize) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().nth(number - 3).map(String::from)
}

/// A field of its `status`, such as `VmHWM:`.
pub fn memory_kib(pid: u32, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.split(field).nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

/// It may have ended since it was found.
pub fn signal(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap_or_else(|error| assert_eq!(error, Errno::SRCH));
}
