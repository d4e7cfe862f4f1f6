//! The events that come from workers, and from their silence.

use crate::job::Job;
use crate::task::TaskState;
use crate::{Effect, Moment, Scheduler};
use gleaner_core::{Block, Capacity, Encoded, Failure, JobState, Lease, Ticket, WorkerId};
use std::collections::BTreeSet;
use std::time::Duration;

/// How long a worker that returned a wrong result gets no tasks.
const QUARANTINE: Duration = Duration::from_secs(600);

impl Scheduler {
    /// Moves the clock, and takes back the tasks of workers that have been silent for too long.
    pub fn advance(&mut self, now: Moment) {
        self.now = now;
        while let Some(id) = self.workers.first_due(now.uptime) {
            let is_due = |alarm: &mut Duration| *alarm <= now.uptime;
            self.workers.update(id, |worker| worker.quarantined_until.take_if(is_due));
            if self.workers.update(id, |worker| worker.leases_expire_at.take_if(is_due)).is_some() {
                self.worker_left(id);
            }
        }
    }

    /// Attempts that the worker is still `running` go on if their tasks are still wanted.
    pub fn worker_connected(&mut self, id: WorkerId, capacity: Capacity, running: &[Ticket]) {
        let running: BTreeSet<Ticket> = running.iter().copied().collect();
        let held = self.workers.update(id, |worker| {
            worker.capacity = capacity;
            worker.leases.clone()
        });
        self.heartbeat(id);
        for &ticket in held.difference(&running) {
            self.attempt_failed(id, ticket, Failure::Interrupted);
        }
        for &ticket in running.difference(&held) {
            let ready = self.jobs.get(&ticket.job).map(|job| &job.ready);
            match ready.and_then(|ready| ready.iter().position(|ready| ready.lease.ticket == ticket)) {
                Some(place) => drop(self.lease(ticket.job, place, id)),
                None => self.effects.push(Effect::Stop(id, ticket)),
            }
        }
    }

    /// Renews all of the worker's leases, and revives a worker that was given up for lost.
    pub fn heartbeat(&mut self, id: WorkerId) {
        let expiry = self.now.uptime.saturating_add(self.settings.lease);
        self.workers.update(id, |worker| (worker.connected, worker.leases_expire_at) = (true, Some(expiry)));
    }

    /// It gets nothing new, but keeps its leases until they expire, in case it comes back.
    pub fn worker_disconnected(&mut self, id: WorkerId) {
        self.workers.update(id, |worker| worker.connected = false);
    }

    pub fn worker_left(&mut self, id: WorkerId) {
        self.worker_disconnected(id);
        self.recall_leases(id);
    }

    /// A draining worker finishes what it has and gets nothing new.
    pub fn set_draining(&mut self, id: WorkerId, draining: bool) {
        self.workers.update(id, |worker| worker.draining = draining);
    }

    /// The lease and its task's check, if this worker holds it.
    pub fn lease_of(&self, worker: WorkerId, ticket: Ticket) -> Option<(Lease, Option<Encoded>)> {
        let job = &self.jobs[&self.workers.get(worker)?.leases.get(&ticket)?.job];
        Some((job.resolve(ticket.task).lease, job.tasks[&ticket.task].task.check.clone()))
    }

    /// Returns whether the worker held the lease. Any other result is stale, and ignored.
    pub fn attempt_finished(&mut self, worker: WorkerId, ticket: Ticket, outputs: Vec<Block>) -> bool {
        if self.release(worker, ticket).is_none() {
            return false;
        }
        self.workers.update(worker, |worker| worker.tasks_finished += 1);
        let job = self.jobs.get_mut(&ticket.job).expect("a lease has a job");
        match job.finish_task(ticket.task, worker, outputs, &mut self.effects) {
            Ok(()) => self.review(ticket.job),
            Err(cause) => self.end(ticket.job, JobState::Failed, Some(cause)),
        }
        true
    }

    pub fn attempt_failed(&mut self, worker: WorkerId, ticket: Ticket, failure: Failure) {
        let failures_max = self.settings.failures_max;
        let Some(job) = self.release(worker, ticket) else { return };
        let mut verdict = None;
        if let Failure::Error(cause) | Failure::Rejected(cause) = &failure {
            let failed_on = &mut job.task_mut(ticket.task).failed_on;
            failed_on.push(worker);
            if failed_on.len() >= failures_max {
                verdict = Some(format!("task {} failed {failures_max} times, the last with: {cause}", ticket.task));
            }
        }
        if verdict.is_some() {
            job.progress.failed += 1;
            self.end(ticket.job, JobState::Failed, verdict);
        } else {
            job.progress.retried += 1;
            let queued = job.ready.len();
            job.enqueue(ticket.task);
            // Later tasks, and whoever reads the result in order, are waiting for this one.
            job.ready.rotate_right(job.ready.len() - queued);
            self.review(ticket.job);
        }
        if matches!(failure, Failure::Rejected(_)) {
            let until = self.now.uptime + QUARANTINE;
            self.workers.update(worker, |worker| worker.quarantined_until = Some(until));
            self.recall_leases(worker);
        }
    }

    fn recall_leases(&mut self, worker: WorkerId) {
        for ticket in self.workers.update(worker, |worker| worker.leases.clone()) {
            self.recall(worker, ticket);
        }
    }

    pub(crate) fn recall(&mut self, worker: WorkerId, ticket: Ticket) {
        self.effects.push(Effect::Stop(worker, ticket));
        self.attempt_failed(worker, ticket, Failure::Interrupted);
    }

    fn release(&mut self, worker: WorkerId, ticket: Ticket) -> Option<&mut Job> {
        self.workers.update(worker, |worker| worker.leases.take(&ticket))?;
        let job = self.jobs.get_mut(&ticket.job).expect("a lease has a job");
        job.task_mut(ticket.task).state = TaskState::Open;
        job.leased -= 1;
        Some(job)
    }
}
