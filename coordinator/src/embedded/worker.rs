//! One core of an embedded run.

use super::{Engine, State, WORKER};
use crate::cores::{OwnCode, Terms};
use crate::files::read_ahead;
use anyhow::Result;
use gleaner_core::{Data, Lease, OutputUse, Work};

impl Engine<'_> {
    pub(super) fn work(&self, own: OwnCode) -> Result<()> {
        let mut core = self.cores.core(own);
        while let Some((lease, inputs, terms)) = self.next_lease() {
            let (outputs, outcome) = match core.perform(&lease, inputs, terms) {
                // The job's end is what stopped it.
                Err(_) if !self.state.lock().scheduler.is_running(self.job) => break,
                performed => performed?,
            };
            self.update(|state| {
                let blocks = outputs.into_iter().map(|sections| state.blocks.store(sections)).collect();
                let results = lease.outputs.iter().filter(|usage| matches!(usage, OutputUse::Result(_)));
                state.unwritten_results += if outcome.failure.is_none() { results.count() } else { 0 };
                state.scheduler.attempt_finished(WORKER, lease.ticket, blocks, outcome);
            });
        }
        Ok(())
    }

    fn next_lease(&self) -> Option<(Lease, Vec<Data>, Terms)> {
        let mut state = self.state.lock();
        // Results must not pile up behind a slow reader.
        let is_ahead = |state: &State| state.is_writing && state.unwritten_results > self.budget.threads.into();
        self.changed.wait_while(&mut state, |state| {
            state.scheduler.is_running(self.job) && (state.leases.is_empty() || is_ahead(state))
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
        Some((lease, inputs, Terms { memory_bytes, variable: None }))
    }
}
