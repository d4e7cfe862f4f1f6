//! What the meters of Linux and Windows have in common.

use std::time::{Duration, Instant};

pub const MEMORY_INTERVAL: Duration = Duration::from_millis(50);
/// A longer gap between two looks at a task means that it was frozen, which does not count towards its time.
pub const FROZEN_GAP: Duration = Duration::from_secs(1);
/// An empty file still uses an inode, and a disk can run out of those.
pub const FILE_BYTES_MIN: u64 = 512;
/// Bounds our stack and descriptors. What lies in deeper folders is not measured, so it counts as too much.
pub const DEPTH_MAX: u32 = 200;
/// A slow measurement is repeated less often, to take at most this share of the time.
const MEASURING_SHARE: u32 = 20;

pub fn when_due(due: &mut Instant, interval: Duration, cap: Option<u64>, exceeds: impl FnOnce(u64) -> bool) -> bool {
    let started = Instant::now();
    let Some(cap) = cap.filter(|_| started >= *due) else { return false };
    let exceeded = exceeds(cap);
    *due = started + interval.max(started.elapsed() * MEASURING_SHARE).min(interval * 25);
    exceeded
}
