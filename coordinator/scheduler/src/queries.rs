//! What a driver can ask of the scheduler.

use crate::job::Job;
use crate::matching::Matcher;
use crate::{BagRecords, Kind, NewJob, Scheduler, WorkerView};
use gleaner_core::{
    Block, Encoded, JobId, JobStatus, Lease, OutputUse, Part, Sequence, TaskId, TaskReport, Ticket, WorkerId,
};

impl Scheduler {
    pub fn jobs(&self) -> impl DoubleEndedIterator<Item = (JobId, &NewJob)> {
        self.jobs.iter().map(|(id, job)| (*id, &job.definition))
    }

    /// Newest first.
    pub fn jobs_before(&self, end: JobId) -> impl Iterator<Item = (JobId, &NewJob)> {
        self.jobs.range(..end).rev().map(|(id, job)| (*id, &job.definition))
    }

    pub fn is_running(&self, job: JobId) -> bool {
        self.running.contains(&job)
    }

    pub fn holds_inputs(&self, job: JobId) -> bool {
        self.jobs.get(&job).is_some_and(|job| job.progress.holds_inputs)
    }

    pub fn definition(&self, job: JobId) -> Option<(&NewJob, &BagRecords)> {
        self.jobs.get(&job).map(|job| (&job.definition, &job.records))
    }

    pub fn status(&self, job: JobId) -> Option<JobStatus> {
        let job = self.jobs.get(&job)?;
        Some(job.status(self.now.unix_ms, self.trouble_at_relays(job).or_else(|| self.why_waiting(job))))
    }

    pub fn result_part(&self, job: JobId, part: u32) -> Option<Part> {
        let job = self.jobs.get(&job)?;
        let Some((task, place)) = job.result_parts.get(&part) else {
            return job.late_parts.get(part as usize).cloned();
        };
        let entry = &job.tasks[task];
        entry.outputs.get(*place).filter(|output| output.held && !entry.has_failed())?.block.piece(0).map(Part::Piece)
    }

    pub fn kinds(&self, job: JobId) -> &[Kind] {
        self.jobs.get(&job).map_or(&[], |job| &job.kinds)
    }

    pub fn kind_of(&self, ticket: Ticket) -> &Kind {
        self.jobs[&ticket.job].kind_of(ticket.task)
    }

    /// The ended tasks from position `from` on, each with the position that follows it.
    pub fn reports<'a>(
        &'a self,
        job: JobId,
        sequence: Sequence,
        from: u64,
        name: impl Fn(WorkerId) -> String + 'a,
    ) -> impl Iterator<Item = (u64, TaskReport)> + 'a {
        let job = self.jobs.get(&job);
        let tasks: Box<dyn Iterator<Item = (u64, TaskId)>> = match job {
            None => Box::new(std::iter::empty()),
            Some(job) if sequence == Sequence::Arrival => {
                Box::new((from..).zip(job.ended_tasks.iter().skip(from as usize).copied()))
            }
            Some(job) if sequence == Sequence::Unbroken && job.is_running() => {
                Box::new((from..).map(|id| (id, TaskId(id))))
            }
            Some(job) => {
                let ended = job.tasks.range(TaskId(from)..).filter(|(_, entry)| entry.is_finished);
                Box::new(ended.map(|(task, _)| (task.0, *task)))
            }
        };
        tasks.map_while(move |(position, task)| {
            let entry = job?.tasks.get(&task).filter(|entry| entry.is_finished)?;
            let result = entry.result.as_ref()?;
            let mut outcome = result.outcome.clone();
            let outputs = entry.outputs.iter().zip(&entry.task.outputs).map(|(output, usage)| match usage {
                OutputUse::Kept | OutputUse::Log => output.held.then(|| output.block.clone()),
                _ => Some(Block { id: output.block.id, section_bytes: [].into() }),
            });
            let outputs = outputs.collect::<Option<_>>().unwrap_or_else(|| {
                outcome.failure = Some("its output was damaged on the coordinator's disk".into());
                Vec::new()
            });
            let kind = job?.kind_of(task).name.clone();
            Some((position + 1, TaskReport { task, kind, outcome, worker: name(result.worker), outputs }))
        })
    }

    pub fn worker(&self, worker: WorkerId) -> Option<&WorkerView> {
        self.workers.get(worker)
    }

    pub fn holds_lease(&self, worker: WorkerId, ticket: Ticket) -> bool {
        self.workers.get(worker).is_some_and(|worker| worker.leases.contains_key(&ticket))
    }

    /// The lease and its task's check, if this worker holds it.
    pub fn lease_of(&self, worker: WorkerId, ticket: Ticket) -> Option<(Lease, Option<Encoded>)> {
        let job = self.jobs.get(&ticket.job)?;
        let entry = job.tasks.get(&ticket.task)?;
        let attempt = entry.attempts.iter().find(|attempt| (attempt.worker, attempt.ticket) == (worker, ticket))?;
        Some((job.lease(attempt, job.resolve(ticket.task).inputs), entry.task.check.clone()))
    }

    fn why_waiting(&self, job: &Job) -> Option<String> {
        job.waiting_kinds().next().filter(|_| job.is_running())?;
        let matcher = |kind| Matcher { job, kind, ready: job.ready[usize::from(kind)].front(), workers: &self.workers };
        let excess = self.excess_of_results(job.definition.submitter);
        let obstacle = excess.or_else(|| job.waiting_kinds().find_map(|kind| matcher(kind).obstacle()));
        obstacle.or_else(|| (job.last_served == 0).then(|| "the workers that suit it are busy with other jobs".into()))
    }
}
