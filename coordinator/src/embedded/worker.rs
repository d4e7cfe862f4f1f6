//! One core of an embedded run.

use super::{Engine, State, WORKER};
use crate::cores::{OwnCode, Terms};
use crate::driver::JOB;
use crate::files::read_ahead;
use anyhow::Result;
use gleaner_core::{Data, Lease, OutputUse, Stopwatch, TakenCores, Timing, Work};
use std::time::Duration;

struct Seated<'a> {
    lease: Lease,
    inputs: Vec<Data>,
    terms: Terms,
    cores: TakenCores<'a>,
    stopwatch: Stopwatch,
}

impl Engine<'_> {
    pub(super) fn work(&self, own: OwnCode) -> Result<()> {
        let mut core = self.cores.core(own);
        while let Some(Seated { lease, inputs, terms, cores, stopwatch }) = self.next_lease() {
            let (outputs, outcome) = match core.perform(&lease, inputs, terms) {
                // The job's end is what stopped it.
                Err(_) if !self.driver.lock().scheduler.is_running(JOB) => break,
                performed => performed?,
            };
            let timing = timing(&stopwatch);
            drop(cores);
            self.driver.update(|state| {
                let blocks = outputs.into_iter().map(|sections| state.blocks.store(sections)).collect();
                let results = lease.outputs.iter().filter(|usage| matches!(usage, OutputUse::Result(_)));
                state.unwritten_results += if outcome.failure.is_none() { results.count() } else { 0 };
                state.scheduler.attempt_computed(WORKER, lease.ticket, timing);
                state.scheduler.attempt_finished(WORKER, lease.ticket, blocks, outcome);
            });
        }
        Ok(())
    }

    fn next_lease(&self) -> Option<Seated<'_>> {
        let mut state = self.driver.lock();
        // Results must not pile up behind a slow reader.
        let is_ahead = |state: &State| state.is_writing && state.unwritten_results > self.budget.threads.into();
        self.driver.changed.wait_while(&mut state, |state| {
            state.scheduler.is_running(JOB) && (state.leases.is_empty() || is_ahead(state))
        });
        let lease = state.leases.pop_front()?;
        // A program may fail, and then its task reads the same inputs again.
        let runs_once = lease.work.program().is_none();
        let inputs =
            lease.inputs.iter().map(|input| state.blocks.join(&input.pieces, input.last_use && runs_once)).collect();
        if let Some(next) = state.leases.front().filter(|next| matches!(next.work, Work::Step(..))) {
            let pieces: Vec<_> = next.pieces().copied().collect();
            read_ahead(state.blocks.join(&pieces, false));
        }
        let memory_bytes = state.scheduler.kind_of(lease.ticket).needs.memory_bytes;
        let (cores, mut stopwatch) = (self.cores.numbers.take(lease.share.cores), Stopwatch::start());
        stopwatch.seated(&cores);
        state.scheduler.attempt_started(WORKER, lease.ticket, timing(&stopwatch));
        Some(Seated { lease, inputs, terms: Terms { memory_bytes, variable: None }, cores, stopwatch })
    }
}

/// Nothing is fetched or delivered here, so the rest of the lease, however long, was a wait.
fn timing(stopwatch: &Stopwatch) -> Timing {
    Timing { wait: Duration::MAX, ..stopwatch.read() }
}
