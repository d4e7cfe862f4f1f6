//! `job retry`: opening an ended job again.

use crate::job::{Job, Opening};
use crate::{Bag, BagRecords, BlockStore, Effect, Scheduler};
use anyhow::{Context, Result, ensure};
use gleaner_core::{Block, Encoded, JobId};
use std::collections::BTreeMap;

impl Scheduler {
    /// Runs an ended job's failed and unfinished tasks, under a new description and with further inputs.
    pub fn retry(&mut self, id: JobId, key: [u8; 16], description: Encoded, new_inputs: Vec<Block>) -> Result<()> {
        let (inputs, records) = self.basis_of_retry(id)?;
        let bag = (self.settings.open_bag)(&description, &[&inputs[..], &new_inputs].concat(), &records)?;
        self.retry_opened(id, key, description, new_inputs, bag)
    }

    /// The first inputs, and the records, on which a retry's bag is opened.
    pub fn basis_of_retry(&mut self, id: JobId) -> Result<(Vec<Block>, BagRecords)> {
        let job = job_to_retry(&mut self.jobs, id)?;
        job.bag.save(&mut job.records);
        Ok((job.definition.inputs.clone(), job.records.clone()))
    }

    pub fn retry_opened(
        &mut self,
        id: JobId,
        key: [u8; 16],
        description: Encoded,
        new_inputs: Vec<Block>,
        bag: Box<dyn Bag>,
    ) -> Result<()> {
        let job = job_to_retry(&mut self.jobs, id)?;
        let inputs = [&job.definition.inputs[..], &new_inputs].concat();
        let is_same = |bag: &dyn Bag| (bag.outline().plan, bag.kinds().map(|kinds| kinds.len()));
        ensure!(is_same(&*bag) == is_same(&*job.bag), "a retry cannot change what the tasks are");
        // Elsewhere a result that is not held has been delivered.
        let was_damaged = |entry: &_| self.settings.blocks == BlockStore::Durable && job.lacks_a_result(entry);
        let open = job
            .tasks_where(|entry| !entry.is_finished || (entry.has_failed() && !bag.can_resume()) || was_damaged(entry));
        let remade: Option<Vec<_>> = open.iter().map(|task| bag.remake(*task, &job.tasks[task].task)).collect();
        let remade = remade.context("this kind of job cannot be tried again")?;

        self.effects.extend(new_inputs.iter().map(|input| Effect::Hold(input.id)));
        (job.definition.key, job.definition.bag, job.definition.inputs) = (key, description, inputs);
        if bag.can_resume() {
            job.progress.retried += std::mem::take(&mut job.progress.failed);
        }
        (job.bag, job.unsaved_definition) = (bag, true);
        (job.progress.ended, job.progress.opening) = (None, Opening::Unknown);
        (job.causes, job.pace) = Default::default();
        // Those that were waiting for a lost block are queued afresh.
        open.iter().for_each(|task| job.task_mut(*task).dependents.clear());
        for (task, description) in open.into_iter().zip(remade) {
            job.reopen(task);
            job.replace_checkpoint(task, None, &mut self.effects);
            let entry = job.task_mut(task);
            (entry.task, entry.setbacks) = (description, None);
            job.enqueue(task);
        }
        self.start(id);
        self.review(id);
        Ok(())
    }
}

fn job_to_retry(jobs: &mut BTreeMap<JobId, Job>, id: JobId) -> Result<&mut Job> {
    let job = jobs.get_mut(&id).context("there is no such job")?;
    ensure!(!job.is_running(), "job {id} is still running; wait for it, or cancel it first");
    ensure!(job.progress.holds_inputs, "job {id} has no task that can be tried again");
    Ok(job)
}
