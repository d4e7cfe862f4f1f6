//! How full the grid is at one moment.

use serde::Serialize;
use utoipa::ToSchema;

/// The cores of connected workers, each counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Cores {
    pub working: u64,
    pub available: u64,
    pub in_owners_use: u64,
    /// Held back by a schedule, a pause, a battery, other programs, an update, draining or quarantine.
    pub unavailable: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Queue {
    pub jobs_running: u64,
    /// Those that have not ended, and have no task on any worker.
    pub jobs_waiting: u64,
    pub tasks_running: u64,
    pub tasks_waiting: u64,
}

impl Cores {
    pub fn total(self) -> u64 {
        self.working + self.available + self.in_owners_use + self.unavailable
    }

    pub(super) fn add(&mut self, other: Self) {
        self.working += other.working;
        self.available += other.available;
        self.in_owners_use += other.in_owners_use;
        self.unavailable += other.unavailable;
    }

    pub(super) fn remove(&mut self, other: Self) {
        self.working -= other.working;
        self.available -= other.available;
        self.in_owners_use -= other.in_owners_use;
        self.unavailable -= other.unavailable;
    }
}

impl Queue {
    /// From each job's running and waiting tasks.
    pub fn of(jobs: impl Iterator<Item = (u64, u64)>) -> Self {
        jobs.fold(Self::default(), |sum, (running, waiting)| Self {
            jobs_running: sum.jobs_running + u64::from(running > 0),
            jobs_waiting: sum.jobs_waiting + u64::from(running == 0),
            tasks_running: sum.tasks_running + running,
            tasks_waiting: sum.tasks_waiting.saturating_add(waiting),
        })
    }
}
