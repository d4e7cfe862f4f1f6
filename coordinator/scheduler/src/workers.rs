//! The workers, indexed so that no event scans them.

use crate::blame::Lapse;
use crate::relays::{Office, Relays};
use gleaner_core::{Capacity, Share, Ticket, WorkerId};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Workers {
    all: BTreeMap<WorkerId, WorkerView>,
    /// Those that take tasks, grouped by what they have. The most ordinary come first.
    classes: Vec<Class>,
    /// How many of those have a free core.
    with_free_cores: usize,
    /// When each next needs attention.
    alarms: BTreeSet<(Duration, WorkerId)>,
    /// They are in no class.
    pub relays: Relays,
    /// The coordinator's.
    pub own: Option<WorkerId>,
    /// Each at most once.
    changed: VecDeque<WorkerId>,
}

pub(crate) struct Class {
    pub capacity: Capacity,
    pub most_free_cores: i64,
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
    pub(crate) is_cut_off: bool,
    pub(crate) lapses: Vec<Lapse>,
    /// Only a relay has one.
    pub(crate) office: Option<Box<Office>>,
    has_changed: bool,
    /// Where its class last was.
    class_hint: usize,
}

impl WorkerView {
    pub fn leases(&self) -> usize {
        self.leases.len()
    }

    pub fn cores_leased(&self) -> u64 {
        self.leases.values().map(|share| u64::from(share.cores)).sum()
    }

    /// Whether it takes tasks, other than sub-nets.
    pub(crate) fn is_willing(&self) -> bool {
        self.takes_tasks() && self.office.is_none()
    }

    pub(crate) fn takes_tasks(&self) -> bool {
        self.connected && self.capacity.cores > 0 && !self.draining && self.quarantine.is_none()
    }

    /// Negative while it holds leases beyond its cores.
    pub(crate) fn free_cores(&self) -> i64 {
        self.cores_offered() - self.cores_leased() as i64
    }

    pub(crate) fn cores_offered(&self) -> i64 {
        self.capacity.cores.saturating_sub(self.capacity.cores_elsewhere).into()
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
    fn change(&mut self, change: impl FnOnce(&mut BTreeSet<(Reverse<i64>, WorkerId)>) -> bool) {
        change(&mut self.members);
        self.most_free_cores = self.members.first().map_or(0, |(Reverse(free_cores), _)| *free_cores);
    }

    pub fn members(&self) -> impl ExactSizeIterator<Item = WorkerId> {
        self.members.iter().map(|(_, id)| *id)
    }
}

impl Workers {
    pub fn get(&self, id: WorkerId) -> Option<&WorkerView> {
        self.all.get(&id)
    }

    /// Changes a worker, and keeps the indexes true.
    pub fn update<T>(&mut self, id: WorkerId, change: impl FnOnce(&mut WorkerView) -> T) -> T {
        let worker = self.all.entry(id).or_default();
        let class_of = |classes: &[Class], worker: &WorkerView| {
            let compare = |class: &Class| rarity(&class.capacity).cmp(&rarity(&worker.capacity));
            let is_hint_right = classes.get(worker.class_hint).is_some_and(|class| compare(class).is_eq());
            if is_hint_right { Ok(worker.class_hint) } else { classes.binary_search_by(compare) }
        };
        let old_class = worker.is_willing().then(|| class_of(&self.classes, worker).expect("it is in its class"));
        worker.class_hint = old_class.unwrap_or(worker.class_hint);
        let (old_free_cores, old_alarm) = (worker.free_cores(), worker.alarm());
        let outcome = change(worker);
        self.relays.index(id, worker);
        if !std::mem::replace(&mut worker.has_changed, true) {
            self.changed.push_back(id);
        }
        if worker.alarm() != old_alarm {
            old_alarm.inspect(|alarm| _ = self.alarms.remove(&(*alarm, id)));
            self.alarms.extend(worker.alarm().map(|alarm| (alarm, id)));
        }
        let free_cores = worker.free_cores();
        let stays =
            |class: &usize| worker.is_willing() && rarity(&self.classes[*class].capacity) == rarity(&worker.capacity);
        let same_class = old_class.filter(stays);
        if same_class.is_some() && free_cores == old_free_cores {
            return outcome;
        }
        if let Some(class) = old_class {
            self.classes[class].change(|members| members.remove(&(Reverse(old_free_cores), id)));
            self.with_free_cores -= usize::from(old_free_cores > 0);
            if same_class.is_none() && self.classes[class].members.is_empty() {
                self.classes.remove(class);
            }
        }
        if worker.is_willing() {
            let class = same_class.map_or_else(|| class_of(&self.classes, worker), Ok).unwrap_or_else(|place| {
                self.classes.insert(
                    place,
                    Class { capacity: worker.capacity.clone(), most_free_cores: 0, members: BTreeSet::new() },
                );
                place
            });
            self.classes[class].change(|members| members.insert((Reverse(free_cores), id)));
            self.with_free_cores += usize::from(free_cores > 0);
        }
        outcome
    }

    /// It follows the end of a lease, and changes nothing that is indexed.
    pub fn count_result(&mut self, id: WorkerId, core_time: Duration, has_succeeded: bool) {
        let worker = self.all.get_mut(&id).expect("it held a lease");
        worker.core_time += core_time;
        if has_succeeded {
            (worker.tasks_finished, worker.strikes) = (worker.tasks_finished + 1, 0);
        }
    }

    pub fn has_free_core(&self) -> bool {
        self.with_free_cores > 0
    }

    pub fn take_changed(&mut self) -> Option<WorkerId> {
        let id = self.changed.pop_front()?;
        self.all.get_mut(&id).expect("no worker is ever removed").has_changed = false;
        Some(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = WorkerId> {
        self.all.keys().copied()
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
    let Capacity { cores, prefetch, memory_bytes, disk_bytes, gpus, platform, labels, runs_programs, .. } = capacity;
    (gpus, labels.len(), memory_bytes, cores, runs_programs, disk_bytes, platform, labels, prefetch)
}
