//! One worker's part in a job, with the attempts that it still holds.

use super::Bar;
use crate::task::Attempt;
use gleaner_core::{AttemptState, Capacity, TaskId, Ticket, Timing, WorkerId};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    pub worker: WorkerId,
    /// When it first offered the job its most cores.
    pub capacity: Arc<Capacity>,
    /// Oldest first, which is about how they end.
    #[serde(skip)]
    open: VecDeque<OpenAttempt>,
}

#[derive(Clone)]
pub(super) struct OpenAttempt {
    task: TaskId,
    number: u32,
    kind: u16,
    cores_leased: u16,
    is_inherited: bool,
    leased_us: u64,
    /// In rising order.
    cores: Vec<u16>,
    fetch_us: u64,
    /// A phase without a length lasts until now.
    wait_us: Option<u64>,
    compute_us: Option<u64>,
}

impl Lane {
    pub fn new(worker: WorkerId, capacity: Arc<Capacity>) -> Self {
        Self { worker, capacity, open: VecDeque::new() }
    }

    /// `place` is this lane's own.
    pub fn open_bars(&self, place: u32, now_us: u64) -> impl Iterator<Item = Bar> {
        self.open.iter().flat_map(move |attempt| {
            let state = if attempt.wait_us.is_some() { AttemptState::Started } else { AttemptState::Created };
            attempt.bars(place, now_us, state)
        })
    }

    pub(super) fn open(&mut self, attempt: OpenAttempt) {
        self.open.push_back(attempt);
    }

    pub(super) fn close(&mut self, ticket: Ticket) -> Option<OpenAttempt> {
        let attempt = self.open.remove(self.place_of(ticket)?);
        if self.open.is_empty() {
            self.open.shrink_to_fit();
        }
        attempt
    }

    /// A worker may claim anything, so its figures are cut to fit its cores and the lease.
    pub(super) fn time(&mut self, ticket: Ticket, timing: Timing, has_computed: bool, now_us: u64) {
        let Some(place) = self.place_of(ticket) else { return };
        let (attempt, Timing { cores, fetch, wait, compute }) = (&mut self.open[place], timing);
        // The result travels on another stream, and may overtake the news of the start.
        if attempt.compute_us.is_some() {
            return;
        }
        let cores = cores.into_iter().take(attempt.cores_leased.into());
        attempt.cores = cores.filter(|core| *core < self.capacity.cores).collect();
        attempt.cores.sort_unstable();
        attempt.cores.dedup();

        if attempt.is_inherited {
            let claimed = fetch.saturating_add(wait).saturating_add(compute);
            attempt.leased_us = attempt.leased_us.min(now_us - at_most(claimed, now_us));
        }
        let mut left_us = now_us.saturating_sub(attempt.leased_us);
        let [compute_us, fetch_us, wait_us] = [compute, fetch, wait].map(|phase| {
            let phase_us = at_most(phase, left_us);
            left_us -= phase_us;
            phase_us
        });
        (attempt.fetch_us, attempt.wait_us) = (fetch_us, Some(wait_us));
        attempt.compute_us = has_computed.then_some(compute_us);
    }

    fn place_of(&self, ticket: Ticket) -> Option<usize> {
        self.open.iter().position(|attempt| (attempt.task, attempt.number) == (ticket.task, ticket.attempt))
    }
}

impl OpenAttempt {
    pub fn new(Attempt { ticket, share, .. }: &Attempt, kind: u16, leased_us: u64, is_inherited: bool) -> Self {
        Self {
            task: ticket.task,
            number: ticket.attempt,
            kind,
            cores_leased: share.cores,
            is_inherited,
            leased_us,
            cores: Vec::new(),
            fetch_us: 0,
            wait_us: None,
            compute_us: None,
        }
    }

    pub fn bars(&self, lane: u32, now_us: u64, state: AttemptState) -> impl Iterator<Item = Bar> {
        let mut left_us = now_us.saturating_sub(self.leased_us);
        let phases = [Some(self.fetch_us), self.wait_us, self.compute_us, None];
        let [fetch_us, wait_us, compute_us, deliver_us] = phases.map(|phase_us| {
            let phase_us = phase_us.map_or(left_us, |phase_us| phase_us.min(left_us));
            left_us -= phase_us;
            phase_us as f32
        });
        let runs = self.cores.chunk_by(|core, next| core + 1 == *next).map(|run| (run[0], run.len() as u16));
        runs.chain(self.cores.is_empty().then_some((0, 0))).map(move |(first_core, cores)| Bar {
            task: self.task,
            leased_us: self.leased_us,
            fetch_us,
            wait_us,
            compute_us,
            deliver_us,
            lane,
            first_core,
            cores,
            attempt: self.number.try_into().unwrap_or(u16::MAX),
            kind: self.kind,
            state,
        })
    }
}

fn at_most(time: Duration, limit_us: u64) -> u64 {
    time.as_micros().min(limit_us.into()) as u64
}
