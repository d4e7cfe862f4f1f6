//! Each office has a relay, behind that of its region. What their caches save, and what follows when a route breaks.

use super::{Event, Office};
use gleaner_core::{JobId, WorkerId};
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::ops::Range;
use std::time::Duration;

const PCS_PER_OFFICE: usize = 250;
pub const PCS_PER_REGION: usize = 20 * PCS_PER_OFFICE;
/// Both ends notice a dead connection after this long.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
/// For each PC, so that commits come between, as they would.
const NOTICING_US: u64 = 20;
const CACHES: [(usize, &str); 3] =
    [(1, "with no relays"), (PCS_PER_OFFICE, "with one in each office"), (PCS_PER_REGION, "and one in each region")];

/// How often a file that comes with each job has crossed the coordinator's link, for each layout of caches.
#[derive(Default)]
pub struct Fetches {
    holders: BTreeMap<JobId, [HashSet<usize>; CACHES.len()]>,
    counts: [u64; CACHES.len()],
    jobs: u64,
}

impl Fetches {
    pub fn note_lease(&mut self, job: JobId, pc: usize) {
        self.jobs += u64::from(!self.holders.contains_key(&job));
        let holders = self.holders.entry(job).or_default();
        for ((holders, count), (pcs, _)) in holders.iter_mut().zip(&mut self.counts).zip(CACHES) {
            if !holders.insert(pc / pcs) {
                return;
            }
            *count += 1;
        }
    }

    pub fn note_end(&mut self, job: JobId) {
        self.holders.remove(&job);
    }
}

impl fmt::Display for Fetches {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let means =
            self.counts.iter().zip(CACHES).map(|(count, (_, name))| format!("{} {name}", count / self.jobs.max(1)));
        let means = Vec::from_iter(means).join(", ");
        write!(
            formatter,
            "copies of a job's files over the coordinator's link, in the mean of {} jobs: {means}",
            self.jobs
        )
    }
}

impl Office {
    /// These PCs lose their way to the coordinator, and come back in turn after a pause.
    /// It waits for each with this patience. Returns when the last does.
    pub(super) fn strand(
        &mut self,
        pcs: Range<usize>,
        [pause, patience]: [Duration; 2],
        admissions_per_second: u32,
    ) -> Duration {
        let (first, mut pcs) = (self.agenda.now + pause, Vec::from_iter(pcs.filter(|pc| self.pcs[*pc].is_connected())));
        self.random.shuffle(&mut pcs);
        for (turn, &pc) in (0..).zip(&pcs) {
            self.pcs[pc].state.is_stranded = true;
            let noticed = first + Duration::from_micros(turn * NOTICING_US);
            self.agenda.at(noticed, Event::CutOff(pc));
            self.agenda.at(first + Duration::from_secs(turn) / admissions_per_second, Event::Returns(pc));
            self.agenda
                .at(noticed + patience, Event::StaysAway(pc, self.pcs[pc].state.attempts.keys().copied().collect()));
        }
        first + Duration::from_secs(pcs.len() as u64) / admissions_per_second
    }

    pub(super) fn cut_off(&mut self, pc: usize) {
        let worker = WorkerId(pc as u64);
        let is_connected = self.coordinator.scheduler.worker(worker).is_some_and(|view| view.connected);
        if is_connected && self.pcs[pc].state.is_stranded {
            self.coordinator.update(|it| it.scheduler.worker_cut_off(worker));
        }
    }

    pub(super) fn come_back(&mut self, pc: usize) {
        self.pcs[pc].state.is_stranded = false;
        if self.pcs[pc].is_connected() {
            self.connect(pc, false);
            self.settle();
            let attempts = self.pcs[pc].state.attempts.iter();
            let ended = attempts.filter(|(_, it)| it.computed == it.length).map(|(ticket, _)| *ticket);
            Vec::from_iter(ended).into_iter().for_each(|ticket| self.deliver(pc, ticket));
        }
    }
}
