//! Removing jobs, without reusing their numbers.

use crate::job::Job;
use crate::{Effect, Scheduler};
use gleaner_core::{BlockId, JobId, JobState};

/// A job that the scheduler no longer has, whose blocks are still held.
pub struct Forgotten(Job);

impl Scheduler {
    /// Removes every trace of the job, its result included.
    pub fn forget(&mut self, id: JobId) {
        let blocks = self.detach(id).map(Forgotten::into_blocks).unwrap_or_default();
        self.effects.extend(blocks.into_iter().map(Effect::Drop));
    }

    /// The part of [`Self::forget`] that is quick however many tasks an ended job has.
    pub fn detach(&mut self, id: JobId) -> Option<Forgotten> {
        self.cancel(id);
        let mut job = self.jobs.remove(&id)?;
        self.keeping.refund(&mut job);
        self.unsaved.insert(id);
        Some(Forgotten(job))
    }

    /// When the job ended, if it has left nothing to fetch or to try again.
    pub fn ended_empty_unix_ms(&self, id: JobId) -> Option<u64> {
        let job = self.jobs.get(&id).filter(|job| !job.has_result_per_task && !job.progress.holds_inputs)?;
        job.progress.ended.as_ref().filter(|end| end.state != JobState::Finished).map(|end| end.unix_ms)
    }

    pub fn last_job(&self) -> JobId {
        self.last_job
    }

    /// New jobs get higher numbers than this.
    pub fn pass_over(&mut self, last: JobId) {
        self.last_job = self.last_job.max(last);
    }
}

impl Forgotten {
    /// One for each hold.
    pub fn into_blocks(self) -> Vec<BlockId> {
        let job = &self.0;
        let inputs = job.definition.inputs.iter().filter(|_| job.progress.holds_inputs);
        let outputs = job.tasks.values().flat_map(|entry| &entry.outputs).filter(|output| output.held);
        inputs.chain(outputs.map(|output| &output.block)).map(|block| block.id).chain(job.late_blocks()).collect()
    }
}
