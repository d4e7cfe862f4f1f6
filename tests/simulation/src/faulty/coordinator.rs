//! The real scheduler and catalog, joined as `server/grid.rs` joins them.

use super::commits::{Commit, Waiting};
use super::disk::Sections;
use super::network::{Down, Line};
use super::{Event, World};
use gleaner_catalog::{Catalog, RecordStore};
use gleaner_core::{BlockId, WorkerId};
use gleaner_scheduler::{Effect, RECORD_PREFIX, Scheduler};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub const LEASE: Duration = Duration::from_secs(15);
const TICK: Duration = Duration::from_secs(3);

pub struct Coordinator {
    pub scheduler: Scheduler,
    pub catalog: Catalog,
    pub sessions: BTreeMap<WorkerId, Line>,
    /// For the next commit.
    pub waiting: Waiting,
    pub commit: Commit,
    /// Files that have been written, and that the catalog has yet to hear of.
    pub arriving_files: BTreeSet<u64>,
    pub is_unsaved: bool,
    started: Duration,
}

impl Coordinator {
    pub fn is_at_rest(&self) -> bool {
        !self.is_unsaved && matches!(self.commit, Commit::None) && self.arriving_files.is_empty()
    }
}

impl World<'_> {
    pub(super) fn coordinator(&mut self) -> &mut Coordinator {
        self.coordinator.as_mut().expect("its events end with it")
    }

    pub(super) fn start_coordinator(&mut self) {
        let (started, records) = (self.agenda.now, self.disk.with_prefix(RECORD_PREFIX).unwrap());
        let mut scheduler = Scheduler::load(crate::settings(LEASE), self.agenda.moment(started), records).unwrap();
        scheduler.keep_timelines();
        let catalog = Catalog::load(&self.disk).unwrap();
        let (named, mut disk) = (catalog.files(), self.disk.contents());
        disk.files.retain(|number, _| named.contains(number));
        disk.next_file = named.iter().max().map_or(0, |last| last + 1);
        drop(disk);
        let (sessions, waiting, commit, arriving_files, is_unsaved) = Default::default();
        self.coordinator =
            Some(Coordinator { scheduler, catalog, sessions, waiting, commit, arriving_files, is_unsaved, started });
        self.update(|_| {});
        self.check_recovery();
        self.agenda.after(TICK, Event::Tick);
    }

    pub(super) fn kill_coordinator(&mut self) {
        self.coordinator = None;
        self.disk.abandon_writes();
        self.audit.holds.clear();
        self.agenda.cancel(|event| {
            use Event::*;
            matches!(event, Start | Tick | Plan | Commit | DiskWorks | Arrived(_))
        });
        let lines = Vec::from_iter(self.pcs.iter().filter_map(|pc| pc.line));
        lines.into_iter().for_each(|line| self.sever(line));
    }

    pub(super) fn tick(&mut self) {
        self.update_quietly(|_| {});
        self.agenda.after(TICK, Event::Tick);
    }

    pub(super) fn update<T>(&mut self, change: impl FnOnce(&mut Coordinator) -> T) -> T {
        self.note_change();
        self.update_quietly(change)
    }

    /// For what changes nothing unless the scheduler reacts to it.
    pub(super) fn update_quietly<T>(&mut self, change: impl FnOnce(&mut Coordinator) -> T) -> T {
        let coordinator = self.coordinator.as_mut().expect("its events end with it");
        coordinator.scheduler.advance(self.agenda.moment(coordinator.started));
        let outcome = change(coordinator);
        coordinator.scheduler.assign();
        for effect in coordinator.scheduler.take_effects() {
            self.carry_out(effect);
        }
        if self.coordinator().scheduler.is_planning() {
            self.agenda.cancel(|event| matches!(event, Event::Plan));
            self.agenda.after(Duration::from_millis(1), Event::Plan);
        }
        outcome
    }

    pub(super) fn order(&mut self, worker: WorkerId, order: Down) {
        if let Some(&line) = self.coordinator().sessions.get(&worker) {
            self.send_down(line, order);
        }
    }

    pub(super) fn close_session(&mut self, line: Line) {
        if self.coordinator.as_ref().is_some_and(|it| it.sessions.get(&line.worker()) == Some(&line)) {
            let has_lost_a_relay = self.network.has_lost_a_relay(line);
            self.update(|it| {
                it.sessions.remove(&line.worker());
                match has_lost_a_relay {
                    true => it.scheduler.worker_cut_off(line.worker()),
                    false => it.scheduler.worker_disconnected(line.worker()),
                }
            });
        }
    }

    /// A block that turns out to be damaged is given up for lost.
    pub(super) fn read_block(&mut self, id: BlockId) -> Option<Sections> {
        let stored = self.coordinator().catalog.get(id).cloned();
        let stored = stored.unwrap_or_else(|| panic!("block {id} is needed, but is not in the catalog"));
        let sections = self.disk.read(&stored);
        if sections.is_none() {
            self.check_that_it_was_damaged(&stored);
            self.trace(|| format!("  block {id} is lost"));
            self.soon(Event::Aftershock);
            self.update(|it| {
                it.catalog.remove(id);
                it.scheduler.blocks_lost(&[id].into());
            });
        }
        sections
    }

    fn carry_out(&mut self, effect: Effect) {
        self.note_change();
        self.trace(|| match &effect {
            Effect::Run(worker, lease) => format!("  Run({worker:?}, {:?})", lease.ticket),
            effect => format!("  {effect:?}"),
        });
        self.audit.note(&effect);
        self.storm.check_blame(&effect);
        match effect {
            Effect::Run(worker, lease) => self.order(worker, Down::Run(lease)),
            Effect::Stop(worker, ticket) => self.coordinator().waiting.stops.push((worker, ticket)),
            Effect::Hold(block) => self.coordinator().catalog.hold(block),
            Effect::Drop(block) => self.coordinator().catalog.drop_hold(block),
            Effect::JobEnded(_) => {}
        }
    }

    fn note_change(&mut self) {
        (self.audit.is_stale, self.coordinator().is_unsaved) = (true, true);
        self.want_commit();
    }
}
