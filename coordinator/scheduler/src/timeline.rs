//! When and where each attempt of a job ran, for the execution monitor. It decides nothing.

mod bar;
mod lane;
mod log;

use crate::task::Attempt;
use crate::{Moment, Scheduler};
pub use bar::Bar;
use gleaner_core::{AttemptState, Capacity, JobId, Ticket, Timing, WorkerId};
pub use lane::Lane;
use lane::OpenAttempt;
pub use log::BarLog;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

/// A job's timeline at one moment. It shares its parts with the scheduler, which copies one before changing it.
pub struct Recording {
    pub started_unix_ms: u64,
    /// Since the job's start, like every time in it. Once the job has ended, the end of its last attempt.
    pub now_us: u64,
    /// In the order of their first leases.
    pub lanes: Vec<Arc<Lane>>,
    pub ended: BarLog,
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub lanes: Vec<Arc<Lane>>,
    pub ended: BarLog,
    pub unsaved_lanes: BTreeSet<usize>,
    places: HashMap<WorkerId, usize>,
    /// The job's age at some uptime. Only across a restart does the wall clock measure it.
    anchor: (Duration, Duration),
}

impl Scheduler {
    /// From now on, every attempt is recorded.
    pub fn keep_timelines(&mut self) {
        if std::mem::replace(&mut self.keeps_timelines, true) {
            return;
        }
        let mut inherited = Vec::new();
        for job in self.jobs.values_mut() {
            job.timeline.set_clock(self.now, job.progress.started_unix_ms);
            if job.attempts > 0 {
                inherited.extend(job.tasks.values().flat_map(|entry| entry.attempts.iter().copied()));
            }
        }
        inherited.iter().for_each(|attempt| self.record_lease(attempt, true));
    }

    /// The attempt has its cores, and is still computing.
    pub fn attempt_started(&mut self, worker: WorkerId, ticket: Ticket, timing: Timing) {
        let entry = self.jobs.get_mut(&ticket.job).and_then(|job| job.tasks.get_mut(&ticket.task));
        let attempts = entry.into_iter().flat_map(|entry| &mut entry.attempts);
        attempts.filter(|it| (it.worker, it.ticket) == (worker, ticket)).for_each(|it| it.has_begun = true);
        self.record_timing(worker, ticket, timing, false);
    }

    /// The attempt has only its result left to deliver.
    pub fn attempt_computed(&mut self, worker: WorkerId, ticket: Ticket, timing: Timing) {
        self.record_timing(worker, ticket, timing, true);
    }

    pub fn recording(&self, id: JobId) -> Option<Recording> {
        let job = self.jobs.get(&id).filter(|_| self.keeps_timelines)?;
        let Timeline { lanes, ended, .. } = &job.timeline;
        Some(Recording {
            started_unix_ms: job.progress.started_unix_ms,
            now_us: if job.is_running() { job.timeline.age_us(self.now) } else { ended.latest_us() },
            lanes: lanes.clone(),
            ended: ended.clone(),
        })
    }

    /// An inherited attempt was leased at some unknown time before now.
    pub(crate) fn record_lease(&mut self, attempt: &Attempt, is_inherited: bool) {
        let Some(job) = self.jobs.get_mut(&attempt.ticket.job).filter(|_| self.keeps_timelines) else { return };
        let capacity = &self.workers.get(attempt.worker).expect("it holds a lease").capacity;
        let (kind, leased_us) = (job.tasks[&attempt.ticket.task].task.kind, job.timeline.age_us(self.now));
        job.timeline.lane_for(attempt.worker, capacity).open(OpenAttempt::new(attempt, kind, leased_us, is_inherited));
    }

    pub(crate) fn record_end(&mut self, worker: WorkerId, ticket: Ticket, state: AttemptState) {
        let Some(timeline) = self.jobs.get_mut(&ticket.job).map(|job| &mut job.timeline) else { return };
        let Some(&place) = timeline.places.get(&worker).filter(|_| self.keeps_timelines) else { return };
        if let Some(attempt) = Arc::make_mut(&mut timeline.lanes[place]).close(ticket) {
            attempt.bars(place as u32, timeline.age_us(self.now), state).for_each(|bar| timeline.ended.push(bar));
        }
    }

    fn record_timing(&mut self, worker: WorkerId, ticket: Ticket, timing: Timing, has_computed: bool) {
        let Some(timeline) = self.jobs.get_mut(&ticket.job).map(|job| &mut job.timeline) else { return };
        if let Some(&place) = timeline.places.get(&worker) {
            let now_us = timeline.age_us(self.now);
            Arc::make_mut(&mut timeline.lanes[place]).time(ticket, timing, has_computed, now_us);
        }
    }
}

impl Timeline {
    pub fn set_clock(&mut self, now: Moment, started_unix_ms: u64) {
        let age = Duration::from_millis(now.unix_ms.saturating_sub(started_unix_ms));
        self.anchor = (age.max(Duration::from_micros(self.ended.latest_us())), now.uptime);
    }

    pub fn add_lane(&mut self, lane: Lane) -> usize {
        self.places.insert(lane.worker, self.lanes.len());
        self.lanes.push(Arc::new(lane));
        self.lanes.len() - 1
    }

    fn age_us(&self, now: Moment) -> u64 {
        let (age, uptime) = self.anchor;
        (age + now.uptime.saturating_sub(uptime)).as_micros() as u64
    }

    fn lane_for(&mut self, worker: WorkerId, capacity: &Capacity) -> &mut Lane {
        let known = self.places.get(&worker).copied();
        let place = known.unwrap_or_else(|| self.add_lane(Lane::new(worker, Arc::default())));
        let lane = Arc::make_mut(&mut self.lanes[place]);
        if known.is_none() || capacity.cores > lane.capacity.cores {
            lane.capacity = Arc::new(capacity.clone());
            self.unsaved_lanes.insert(place);
        }
        lane
    }
}
