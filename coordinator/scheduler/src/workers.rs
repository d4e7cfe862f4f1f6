//! The workers, indexed so that no event scans them.

use gleaner_core::{Capacity, Ticket, WorkerId};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Workers {
    all: BTreeMap<WorkerId, WorkerView>,
    /// Those that can take a lease, with the most free cores first.
    with_room: BTreeSet<(Reverse<i32>, WorkerId)>,
    /// When each next needs attention.
    alarms: BTreeSet<(Duration, WorkerId)>,
    willing: usize,
}

/// What the scheduler knows of a worker.
#[derive(Default)]
pub struct WorkerView {
    pub capacity: Capacity,
    pub connected: bool,
    pub draining: bool,
    pub leases: BTreeSet<Ticket>,
    pub tasks_finished: u64,
    pub(crate) leases_expire_at: Option<Duration>,
    pub(crate) quarantined_until: Option<Duration>,
}

impl WorkerView {
    pub fn is_quarantined(&self) -> bool {
        self.quarantined_until.is_some()
    }

    /// Whether it takes tasks at all.
    pub(crate) fn is_willing(&self) -> bool {
        self.connected && self.capacity.cores > 0 && !self.draining && !self.is_quarantined()
    }

    /// Negative while it holds leases beyond its cores.
    pub(crate) fn free_cores(&self) -> i32 {
        i32::from(self.capacity.cores) - self.leases.len() as i32
    }

    pub(crate) fn has_room(&self) -> bool {
        self.is_willing() && self.free_cores() + i32::from(self.capacity.prefetch) > 0
    }

    fn alarm(&self) -> Option<Duration> {
        self.leases_expire_at.into_iter().chain(self.quarantined_until).min()
    }
}

impl Workers {
    pub fn get(&self, id: WorkerId) -> Option<&WorkerView> {
        self.all.get(&id)
    }

    /// The only way to change a worker, which keeps the indexes true.
    pub fn update<T>(&mut self, id: WorkerId, change: impl FnOnce(&mut WorkerView) -> T) -> T {
        let worker = self.all.entry(id).or_default();
        self.with_room.remove(&(Reverse(worker.free_cores()), id));
        if let Some(alarm) = worker.alarm() {
            self.alarms.remove(&(alarm, id));
        }
        self.willing -= usize::from(worker.is_willing());
        let outcome = change(worker);
        if worker.has_room() {
            self.with_room.insert((Reverse(worker.free_cores()), id));
        }
        self.alarms.extend(worker.alarm().map(|alarm| (alarm, id)));
        self.willing += usize::from(worker.is_willing());
        outcome
    }

    pub fn with_room(&self) -> impl Iterator<Item = (WorkerId, i32)> {
        self.with_room.iter().map(|&(Reverse(free_cores), id)| (id, free_cores))
    }

    pub fn willing(&self) -> usize {
        self.willing
    }

    pub fn first_due(&self, now: Duration) -> Option<WorkerId> {
        self.alarms.first().filter(|(alarm, _)| *alarm <= now).map(|(_, id)| *id)
    }
}
