//! Where and when an attempt ran, for the execution monitor.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};
use utoipa::ToSchema;

/// What a worker tells of an attempt. The phases follow one another, and the rest of the lease is delivery.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// Counted from 0 on its worker.
    pub cores: Vec<u16>,
    pub fetch: Duration,
    /// For its cores.
    pub wait: Duration,
    pub compute: Duration,
}

impl Timing {
    /// An attempt that has computed for this long is reported as started. Shorter ones cost no message.
    pub const ANNOUNCED_AFTER: Duration = Duration::from_millis(250);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttemptState {
    /// Leased, and not known to have a core.
    Created,
    Started,
    Finished,
    Failed,
    /// Its worker died or fell silent.
    Lost,
    /// Given back or taken back, through nobody's fault.
    HandedBack,
    /// Another copy of its task ended first.
    Outrun,
    /// Its job ended first.
    Cancelled,
}

/// Times an attempt from the arrival of its lease.
#[derive(Clone)]
pub struct Stopwatch {
    timing: Timing,
    lap_started: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { timing: Timing::default(), lap_started: Instant::now() }
    }

    pub fn fetched(&mut self) {
        self.timing.fetch = self.lap();
    }

    pub fn seated(&mut self, cores: &TakenCores) {
        self.timing.wait = self.lap();
        self.timing.cores.clone_from(&cores.numbers);
    }

    /// It has been computing since it was seated.
    pub fn read(&self) -> Timing {
        Timing { compute: self.lap_started.elapsed(), ..self.timing.clone() }
    }

    fn lap(&mut self) -> Duration {
        let now = Instant::now();
        now - std::mem::replace(&mut self.lap_started, now)
    }
}

/// Numbers the cores that a worker's attempts take up, lowest first. It limits nothing.
#[derive(Default)]
pub struct CoreNumbers {
    is_taken: Mutex<Vec<bool>>,
}

/// They are free again when it is dropped.
pub struct TakenCores<'a> {
    owner: &'a CoreNumbers,
    numbers: Vec<u16>,
}

impl CoreNumbers {
    pub fn take(&self, count: u16) -> TakenCores<'_> {
        let mut is_taken = self.is_taken.lock();
        let take_one = |_| {
            let number = is_taken.iter().position(|is_taken| !is_taken).unwrap_or(is_taken.len());
            match is_taken.get_mut(number) {
                Some(is_taken) => *is_taken = true,
                None => is_taken.push(true),
            }
            number as u16
        };
        TakenCores { owner: self, numbers: (0..count).map(take_one).collect() }
    }
}

impl Drop for TakenCores<'_> {
    fn drop(&mut self) {
        let mut is_taken = self.owner.is_taken.lock();
        self.numbers.iter().for_each(|number| is_taken[usize::from(*number)] = false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_free_cores_are_taken_even_if_they_lie_apart() {
        let cores = CoreNumbers::default();
        let (first, second) = (cores.take(1), cores.take(2));
        assert_eq!(second.numbers, [1, 2]);
        drop(first);
        assert_eq!(cores.take(2).numbers, [0, 3]);
    }
}
