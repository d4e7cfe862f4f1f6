//! The office's coordinator: the real scheduler and, if its load is measured, the real catalog and commits.

use super::load::Load;
use super::machine::{Stopwatch, heap_bytes};
use super::owner::WEEK;
use super::store::Store;
use gleaner_catalog::{Catalog, RecordStore};
use gleaner_core::{Block, BlockId, JobId, WorkerId};
use gleaner_net::protocol::{Offer, Order, Report, Request};
use gleaner_scheduler::{Effect, Moment, RECORD_PREFIX, Scheduler, Settings};
use std::time::Duration;

/// As in `gleaner serve` under load. The disk is taken to keep up.
const COMMIT_INTERVAL: Duration = Duration::from_millis(5);
const BLOCKS_RELEASED_AT_ONCE: usize = 2048;

pub struct Coordinator {
    pub scheduler: Scheduler,
    /// Those that concern PCs and users.
    pub effects: Vec<Effect>,
    pub load: Load,
    pub now: Duration,
    started: Duration,
    catalog: Catalog,
    /// `None` if nothing is stored or measured.
    store: Option<Store>,
    stopwatch: Stopwatch,
    last_commit: Duration,
    next_commit: Option<Duration>,
}

/// What a restart has shown.
pub struct Restart {
    /// Of the scheduler and the catalog, before it.
    pub memory_bytes: usize,
    pub record_bytes: usize,
    pub load_time: Duration,
}

/// Heartbeats would be nearly all of the events. So no lease runs out by itself, and an event stands in.
fn settings() -> Settings {
    crate::settings(2 * WEEK)
}

impl Coordinator {
    pub fn new(is_measured: bool) -> Self {
        let mut scheduler = Scheduler::new(settings(), Moment::default());
        let store = is_measured.then(Store::default).inspect(|_| scheduler.keep_timelines());
        let (effects, load, now, started, catalog, last_commit, next_commit) = Default::default();
        let stopwatch = Stopwatch::new(is_measured);
        Self { scheduler, effects, load, now, started, catalog, store, stopwatch, last_commit, next_commit }
    }

    pub fn welcome(&mut self, worker: WorkerId, offer: Offer) {
        let Offer { capacity, running, has_restarted, .. } = &offer;
        self.update(|it| it.scheduler.worker_connected(worker, capacity.clone(), running, *has_restarted));
        self.load.connections += 1;
        self.count_message(&Request::Work(offer));
    }

    /// Returns whether it was a result that has been accepted.
    pub fn hear(&mut self, report: Report) -> bool {
        self.count_message(&[&report]);
        match report {
            Report::Heartbeat { worker, disk_bytes } => self.note(|it| it.scheduler.heartbeat(worker, disk_bytes)),
            Report::Started(worker, ticket, timing) => {
                self.note(|it| it.scheduler.attempt_started(worker, ticket, timing))
            }
            Report::Changed(worker, capacity, _) => self.update(|it| it.scheduler.capacity_changed(worker, *capacity)),
            Report::Failed(worker, ticket, failure) => {
                self.update(|it| it.scheduler.attempt_failed(worker, ticket, failure))
            }
            Report::Finished(worker, ticket, outcome, timing, outputs) => {
                self.count_message(&[Order::Stop(worker, ticket)]);
                return self.update(|it| {
                    it.scheduler.attempt_computed(worker, ticket, timing);
                    it.scheduler.lease_of(worker, ticket).is_some() && {
                        let blocks = outputs.iter().map(|sections| it.keep(sections)).collect();
                        it.scheduler.attempt_finished(worker, ticket, blocks, outcome)
                    }
                });
            }
            _ => unreachable!("the office's PCs report nothing else"),
        }
        false
    }

    pub fn update<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        if let Some(due) = self.next_commit.filter(|due| *due <= self.now) {
            self.commit(due);
        }
        self.next_commit.get_or_insert(self.now.max(self.last_commit + COMMIT_INTERVAL));
        let outcome = self.note(|it| (change(it), it.settle()).0);
        while self.scheduler.is_planning() {
            // Each slice takes about as long as a commit.
            self.commit(self.now);
            self.note(|it| (it.scheduler.plan(), it.settle()));
        }
        outcome
    }

    pub fn forget(&mut self, job: JobId) {
        let blocks = self.update(|it| it.scheduler.detach(job)).expect("it has just ended").into_blocks();
        for slice in blocks.chunks(BLOCKS_RELEASED_AT_ONCE) {
            self.update(|it| slice.iter().for_each(|block| it.catalog.drop_hold(*block)));
            self.commit(self.now);
        }
    }

    pub fn restart(&mut self) -> Restart {
        self.commit(self.now);
        let (store, heap_before) = (self.store.take().expect("only a measured one restarts"), heap_bytes());
        (self.scheduler, self.catalog) = (Scheduler::new(settings(), Moment::default()), Catalog::default());
        let (memory_bytes, start) = (heap_before.saturating_sub(heap_bytes()), self.stopwatch.start());
        self.started = self.now;
        self.scheduler = Scheduler::load(settings(), self.moment(), store.with_prefix(RECORD_PREFIX).unwrap()).unwrap();
        self.catalog = Catalog::load(&store).unwrap();
        self.scheduler.keep_timelines();
        self.settle();
        let restart = Restart { memory_bytes, record_bytes: store.bytes(), load_time: self.stopwatch.since(start) };
        self.store = Some(store);
        self.commit(self.now);
        restart
    }

    pub fn count_message(&mut self, message: &impl serde::Serialize) {
        if self.store.is_some() {
            self.load.count_message(message);
        }
    }

    /// One hold of the lock.
    fn note<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.stopwatch.start();
        self.scheduler.advance(self.moment());
        let outcome = change(self);
        self.load.count_hold(self.stopwatch.since(start));
        outcome
    }

    fn settle(&mut self) {
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Hold(block) => self.catalog.hold(block),
                Effect::Drop(block) => self.catalog.drop_hold(block),
                effect => self.effects.push(effect),
            }
        }
    }

    fn commit(&mut self, time: Duration) {
        (self.last_commit, self.next_commit) = (time, None);
        let Some(store) = &self.store else { return drop(self.catalog.take_unsaved()) };
        let start = self.stopwatch.start();
        let mut unsaved = self.catalog.take_unsaved();
        unsaved.changes.extend(self.scheduler.take_changes());
        self.load.count_hold(self.stopwatch.since(start));
        self.load.count_commit(&unsaved.changes);
        unsaved.commit(store, store).unwrap();
    }

    fn keep(&mut self, sections: &[Vec<u8>]) -> Block {
        match &self.store {
            Some(store) => self.catalog.add_small(store, sections).unwrap(),
            None => Block { id: BlockId::in_process(0), section_bytes: vec![0; sections.len()].into() },
        }
    }

    fn moment(&self) -> Moment {
        Moment { uptime: self.now - self.started, unix_ms: self.now.as_millis() as u64 }
    }
}
