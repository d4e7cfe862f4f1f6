//! A job's start and end, and what follows each change between them.

use crate::job::End;
use crate::{BlockStore, Effect, LatePart, Scheduler};
use gleaner_core::{AttemptState, JobId, JobState, OutputUse, Part, TaskId};

impl Scheduler {
    /// Whether some bag has work of its own to do, or an event has left more to do than fits a few milliseconds.
    /// The driver then makes an event of [`Self::plan`], letting others between.
    pub fn is_planning(&self) -> bool {
        !self.attention.planning.is_empty()
            || self.attention.has_more_leases
            || self.workers.first_due(self.now.uptime).is_some()
    }

    /// Gives one such bag a few milliseconds. They take turns.
    pub fn plan(&mut self) {
        self.attention.has_more_leases = false;
        let planning = &self.attention.planning;
        let Some(&id) = planning.range(JobId(self.last_planned.0 + 1)..).chain(planning).next() else { return };
        self.last_planned = id;
        match self.jobs.get_mut(&id).expect("a running job exists").bag.plan() {
            Ok(()) => self.review(id),
            Err(cause) => self.end(id, JobState::Failed, Some(format!("{cause:#}"))),
        }
    }

    /// Whether all of a job's results exist, or else it has ended without them.
    pub fn has_all_results(&self, id: JobId) -> bool {
        self.jobs.get(&id).is_none_or(|job| !job.is_running() || job.is_complete())
    }

    /// This part of the result has been written, so it need not be kept or made again.
    pub fn part_delivered(&mut self, id: JobId, part: u32) {
        if let Some(job) = self.jobs.get_mut(&id)
            && let Some(&(task, place)) = job.result_parts.get(&part)
        {
            job.drop_output(task, place, &mut self.effects);
        }
    }

    /// Likewise for a task that has a result of its own.
    pub fn task_delivered(&mut self, id: JobId, task: TaskId) {
        if let Some(job) = self.jobs.get_mut(&id) {
            (0..job.tasks[&task].outputs.len()).for_each(|place| job.drop_output(task, place, &mut self.effects));
        }
    }

    /// All of its results have been written, so it may end.
    pub fn delivered(&mut self, id: JobId) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.is_delivered = true;
            self.review(id);
        }
    }

    pub(crate) fn start(&mut self, id: JobId) {
        self.running.insert(id);
        self.accounts.job_started(self.jobs[&id].definition.submitter);
        self.note_change(id);
    }

    /// Follows every change to a job.
    pub(crate) fn review(&mut self, id: JobId) {
        self.note_change(id);
        let job = self.jobs.get_mut(&id).expect("only a known job changes");
        for task in job.bag.take_spent() {
            if job.tasks[&task].task.outputs[0] == OutputUse::Intermediate {
                job.drop_output(task, 0, &mut self.effects);
                if self.settings.blocks == BlockStore::InProcess {
                    job.task_mut(task).outputs[0].block.section_bytes = Default::default();
                }
            }
        }
        self.keeping.charge(job);
        if !job.is_running() || !job.is_complete() {
            return;
        }
        let stays_open = self.settings.blocks == BlockStore::OnWorkers && !job.is_delivered;
        let verdict = match job.progress.failed {
            _ if stays_open && job.has_result_per_task => return,
            0 if !job.late_parts.is_empty() => Ok(true),
            0 => self.take_late_parts(id),
            failed => Err(format!("{failed} of {} tasks failed", job.bag.outline().tasks)),
        };
        match verdict {
            Ok(true) if !stays_open => self.end(id, JobState::Finished, None),
            Ok(_) => {}
            Err(cause) => self.end(id, JobState::Failed, Some(cause)),
        }
    }

    /// Returns false if a part has been lost, and must first be made again.
    fn take_late_parts(&mut self, id: JobId) -> Result<bool, String> {
        let job = self.jobs.get_mut(&id).expect("only a known job ends");
        let mut parts = Vec::new();
        for part in job.bag.conclude().map_err(|cause| format!("{cause:#}"))? {
            match part {
                LatePart::Bytes(bytes) => parts.push(Part::Bytes(bytes)),
                LatePart::Sections(selection) => {
                    for (maker, place) in selection.outputs() {
                        if !job.tasks[&maker].outputs[place].held && job.reopen(maker) {
                            job.enqueue(maker);
                        }
                    }
                    parts.extend(job.select(&selection).map(|(piece, _)| Part::Piece(piece)));
                }
            }
        }
        if job.unfinished == 0 && !parts.is_empty() {
            (job.late_parts, job.unsaved_definition) = (parts, true);
            self.effects.extend(job.late_blocks().map(Effect::Hold));
        }
        Ok(job.unfinished == 0)
    }

    /// Stops the job's attempts, and drops every block but its results and what a retry would need.
    pub(crate) fn end(&mut self, id: JobId, state: JobState, failure: Option<String>) {
        // A sweep may have millions of tasks. If all have ended, none needs a look.
        let is_tidy = self.jobs[&id].unfinished == 0;
        let open = if is_tidy { Vec::new() } else { self.jobs[&id].tasks_where(|entry| !entry.is_finished) };
        for attempt in Vec::from_iter(open.iter().flat_map(|task| self.jobs[&id].tasks[task].attempts.clone())) {
            self.release(attempt.worker, attempt.ticket, AttemptState::Cancelled);
            self.effects.push(Effect::Stop(attempt.worker, attempt.ticket));
        }
        let job = self.jobs.get_mut(&id).expect("only a known job ends");
        let unix_ms = job.progress.ended.as_ref().map_or(self.now.unix_ms, |end| end.unix_ms);
        job.progress.ended = Some(End { state, failure, unix_ms });
        job.ready.fill_with(Default::default);
        let may_resume = state != JobState::Finished && job.bag.can_resume();
        if state == JobState::Finished || !(job.has_result_per_task || may_resume) {
            job.drop_inputs(&mut self.effects);
        }
        for task in open {
            job.replace_checkpoint(task, None, &mut self.effects);
        }
        let is_spent = |usage| match usage {
            OutputUse::Intermediate => true,
            OutputUse::Result(_) => state != JobState::Finished,
            OutputUse::Kept | OutputUse::Log => false,
        };
        let may_have_spent = !may_resume && !job.has_result_per_task;
        for (task, place) in if may_have_spent { job.held_outputs(|_, usage| is_spent(usage)) } else { Vec::new() } {
            job.drop_output(task, place, &mut self.effects);
        }
        job.count_late_bytes();
        self.keeping.charge(job);
        self.note_change(id);
        self.place(id);
        if self.running.remove(&id) {
            self.accounts.job_ended(self.jobs[&id].definition.submitter);
        }
        self.effects.push(Effect::JobEnded(id));
    }
}
