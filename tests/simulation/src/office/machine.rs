//! What is really measured: this thread's CPU time, and this process's heap.

use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

const CALIBRATION_READINGS: usize = 1001;

/// CPU time, so that other programs on the machine disturb it little.
pub struct Stopwatch {
    /// What reading the clock takes. `None` if it is switched off.
    own_time: Option<Duration>,
}

impl Stopwatch {
    pub fn new(is_on: bool) -> Self {
        let exact = Self { own_time: is_on.then_some(Duration::ZERO) };
        let mut times = Vec::from_iter((0..CALIBRATION_READINGS).map(|_| exact.since(exact.start())));
        times.sort_unstable();
        Self { own_time: is_on.then_some(times[CALIBRATION_READINGS / 2]) }
    }

    pub fn start(&self) -> Duration {
        self.own_time.map_or(Duration::ZERO, |_| clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap())
    }

    pub fn since(&self, start: Duration) -> Duration {
        (self.start() - start).saturating_sub(self.own_time.unwrap_or_default())
    }
}

#[allow(unsafe_code)]
pub fn heap_bytes() -> usize {
    // SAFETY: it takes nothing, and only reads the allocator's own counters.
    let heap = unsafe { libc::mallinfo2() };
    heap.uordblks + heap.hblkhd
}
