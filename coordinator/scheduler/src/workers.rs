//! The workers, indexed so that no event scans them.

use gleaner_core::{Capacity, Share, Ticket, WorkerId};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Workers {
    all: BTreeMap<WorkerId, WorkerView>,
    /// Those that take tasks, grouped by what they have. The most ordinary come first.
    classes: Vec<Class>,
    /// When each next needs attention.
    alarms: BTreeSet<(Duration, WorkerId)>,
    /// The coordinator's.
    pub own: Option<WorkerId>,
    /// Each at most once.
    changed: VecDeque<WorkerId>,
}

pub(crate) struct Class {
    pub capacity: Capacity,
    /// Those with the most free cores come first.
    members: BTreeSet<(Reverse<i64>, WorkerId)>,
}

/// What the scheduler knows of a worker.
#[derive(Default)]
pub struct WorkerView {
    pub capacity: Capacity,
    pub connected: bool,
    pub draining: bool,
    pub tasks_finished: u64,
    /// Cores times the time for which its attempts have computed.
    pub core_time: Duration,
    /// Until when, and why.
    pub quarantine: Option<(Duration, &'static str)>,
    pub(crate) leases: BTreeMap<Ticket, Share>,
    /// How many of those run programs, which may take any time.
    pub(crate) programs_leased: u32,
    /// See [`crate::distance`].
    pub(crate) pace: Option<f64>,
    pub(crate) leases_expire_at: Option<Duration>,
    /// Tasks in a row that it failed and others then finished.
    pub(crate) strikes: u32,
    has_changed: bool,
}

impl WorkerView {
    pub fn leases(&self) -> usize {
        self.leases.len()
    }

    pub fn cores_leased(&self) -> u64 {
        self.leases.values().map(|share| u64::from(share.cores)).sum()
    }

    /// Whether it takes tasks at all.
    pub(crate) fn is_willing(&self) -> bool {
        self.connected && self.capacity.cores > 0 && !self.draining && self.quarantine.is_none()
    }

    /// Negative while it holds leases beyond its cores.
    pub(crate) fn free_cores(&self) -> i64 {
        i64::from(self.capacity.cores) - self.cores_leased() as i64
    }

    pub(crate) fn can_start(&self, wanted: Share) -> bool {
        let fits = |amount: fn(&Share) -> u64, total: u64| {
            self.leases.values().chain([&wanted]).map(amount).sum::<u64>() <= total
        };
        self.free_cores() >= wanted.cores.into()
            && fits(|share| share.memory_bytes, self.capacity.memory_bytes)
            && fits(|share| share.gpus.into(), self.capacity.gpus.into())
    }

    fn alarm(&self) -> Option<Duration> {
        self.leases_expire_at.into_iter().chain(self.quarantine.map(|(until, _)| until)).min()
    }
}

impl Class {
    pub fn members(&self) -> impl ExactSizeIterator<Item = WorkerId> {
        self.members.iter().map(|(_, id)| *id)
    }
}

impl Workers {
    pub fn get(&self, id: WorkerId) -> Option<&WorkerView> {
        self.all.get(&id)
    }

    /// The only way to change a worker, which keeps the indexes true.
    pub fn update<T>(&mut self, id: WorkerId, change: impl FnOnce(&mut WorkerView) -> T) -> T {
        let worker = self.all.entry(id).or_default();
        let class_of = |classes: &[Class], worker: &WorkerView| {
            classes.binary_search_by(|class| rarity(&class.capacity).cmp(&rarity(&worker.capacity)))
        };
        let old_class = class_of(&self.classes, worker).ok().filter(|_| worker.is_willing());
        if let Some(class) = old_class {
            self.classes[class].members.remove(&(Reverse(worker.free_cores()), id));
        }
        if let Some(alarm) = worker.alarm() {
            self.alarms.remove(&(alarm, id));
        }
        let outcome = change(worker);
        if !std::mem::replace(&mut worker.has_changed, true) {
            self.changed.push_back(id);
        }
        self.alarms.extend(worker.alarm().map(|alarm| (alarm, id)));
        if worker.is_willing() {
            let class = class_of(&self.classes, worker).unwrap_or_else(|place| {
                self.classes.insert(place, Class { capacity: worker.capacity.clone(), members: BTreeSet::new() });
                place
            });
            self.classes[class].members.insert((Reverse(worker.free_cores()), id));
        }
        if old_class.is_some() {
            self.classes.retain(|class| !class.members.is_empty());
        }
        outcome
    }

    pub fn take_changed(&mut self) -> Option<WorkerId> {
        let id = self.changed.pop_front()?;
        self.all.get_mut(&id).expect("no worker is ever removed").has_changed = false;
        Some(id)
    }

    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    pub fn first_due(&self, now: Duration) -> Option<WorkerId> {
        self.alarms.first().filter(|(alarm, _)| *alarm <= now).map(|(_, id)| *id)
    }
}

/// Keeps five significant bits, so that PCs of one model fall into one class.
pub(crate) fn round_down(bytes: u64) -> u64 {
    let dropped_bits = bytes.checked_ilog2().unwrap_or(0).saturating_sub(4);
    bytes >> dropped_bits << dropped_bits
}

/// Names a class, and puts those last that other jobs are most likely to need.
fn rarity(capacity: &Capacity) -> impl Ord {
    let Capacity { cores, prefetch, memory_bytes, disk_bytes, gpus, platform, labels, runs_programs } = capacity;
    (gpus, labels.len(), memory_bytes, cores, runs_programs, disk_bytes, platform, labels, prefetch)
}
