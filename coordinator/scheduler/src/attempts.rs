//! The events that come from workers, and from their silence.

use crate::task::Attempt;
use crate::workers::round_down;
use crate::{Effect, Moment, Scheduler};
use gleaner_core::{AttemptState, Block, Capacity, Failure, Ticket, WorkerId};
use std::collections::BTreeSet;
use std::time::Duration;

const QUARANTINE: Duration = Duration::from_secs(600);

impl Scheduler {
    /// Moves the clock, and takes back the tasks of workers that have been silent for too long.
    pub fn advance(&mut self, now: Moment) {
        self.now = now;
        while let Some(id) = self.workers.first_due(now.uptime) {
            self.workers.update(id, |worker| worker.quarantine.take_if(|(until, _)| *until <= now.uptime));
            if self.workers.update(id, |worker| worker.leases_expire_at.take_if(|at| *at <= now.uptime)).is_some() {
                self.worker_disconnected(id);
                self.recall_leases(id, Failure::WorkerLost);
            }
        }
    }

    /// Attempts that the worker is still `running` go on if their tasks are still wanted.
    pub fn worker_connected(&mut self, id: WorkerId, capacity: Capacity, running: &[Ticket], has_restarted: bool) {
        self.capacity_changed(id, capacity);
        // It may be on another link now.
        self.workers.update(id, |worker| worker.pace = None);
        let running = BTreeSet::from_iter(running.iter().copied());
        let held: BTreeSet<Ticket> = self.workers.update(id, |worker| worker.leases.keys().copied().collect());
        for &ticket in held.difference(&running) {
            self.attempt_failed(id, ticket, if has_restarted { Failure::WorkerLost } else { Failure::Interrupted });
        }
        for &ticket in running.difference(&held) {
            match self.take_ready(id, ticket) {
                Some(ready) => drop(self.start_attempt(ticket.job, &ready, id, Some(ticket.attempt))),
                None => self.effects.push(Effect::Stop(id, ticket)),
            }
        }
    }

    /// Its leases stand, even those that no longer fit. It hands back what it cannot keep.
    pub fn capacity_changed(&mut self, id: WorkerId, capacity: Capacity) {
        let (memory_bytes, disk_bytes) = (round_down(capacity.memory_bytes), capacity.disk_bytes);
        self.workers.update(id, |worker| worker.capacity = Capacity { memory_bytes, ..capacity });
        self.heartbeat(id, disk_bytes);
    }

    /// Renews all of the worker's leases, and revives a worker that was given up for lost.
    pub fn heartbeat(&mut self, id: WorkerId, disk_bytes: u64) {
        let expiry = self.now.uptime.saturating_add(self.settings.lease);
        self.workers.update(id, |worker| {
            (worker.connected, worker.leases_expire_at) = (true, Some(expiry));
            worker.capacity.disk_bytes = round_down(disk_bytes);
        });
    }

    /// It gets nothing new, but keeps its leases until they expire, in case it comes back.
    pub fn worker_disconnected(&mut self, id: WorkerId) {
        self.workers.update(id, |worker| worker.connected = false);
    }

    /// It has said goodbye, so its tasks are not to blame.
    pub fn worker_left(&mut self, id: WorkerId) {
        self.worker_disconnected(id);
        self.recall_leases(id, Failure::Interrupted);
    }

    /// A draining worker finishes what it has and gets nothing new.
    pub fn set_draining(&mut self, id: WorkerId, draining: bool) {
        self.workers.update(id, |worker| worker.draining = draining);
    }

    /// Later attempts start from this block. Results that must be independent never do.
    pub fn checkpoint_saved(&mut self, worker: WorkerId, ticket: Ticket, block: Block) {
        let is_leased = self.holds_lease(worker, ticket);
        if let Some(job) = self.jobs.get_mut(&ticket.job).filter(|job| is_leased && !job.definition.rules.verify) {
            job.replace_checkpoint(ticket.task, Some(block), &mut self.effects);
            // It is getting somewhere, however often its workers vanish.
            job.task_mut(ticket.task).setbacks().crashes = 0;
            self.unsaved.insert(ticket.job);
        }
    }

    pub(crate) fn quarantine(&mut self, worker: WorkerId, cause: &'static str) {
        let until = self.now.uptime + QUARANTINE;
        self.workers.update(worker, |worker| (worker.quarantine, worker.strikes) = (Some((until, cause)), 0));
        self.recall_leases(worker, Failure::Interrupted);
    }

    pub(crate) fn recall(&mut self, worker: WorkerId, ticket: Ticket, failure: Failure) {
        self.effects.push(Effect::Stop(worker, ticket));
        self.attempt_failed(worker, ticket, failure);
    }

    /// Ends the attempt, if it is running, and leaves its task for the caller to deal with.
    pub(crate) fn release(&mut self, worker: WorkerId, ticket: Ticket, ending: AttemptState) -> Option<Attempt> {
        self.workers.update(worker, |worker| worker.leases.remove(&ticket))?;
        self.record_end(worker, ticket, ending);
        let job = self.jobs.get_mut(&ticket.job).expect("a lease has a job");
        let attempts = &mut job.task_mut(ticket.task).attempts;
        let attempt = attempts.extract_if(.., |attempt| (attempt.worker, attempt.ticket) == (worker, ticket)).last();
        attempts.shrink_to_fit();
        let (attempt, survivor) = (attempt.expect("a lease has an attempt"), attempts.first().copied());
        job.attempts -= 1;
        let runs_program = job.kind_of(ticket.task).needs.runs_programs;
        self.workers.update(worker, |worker| worker.programs_leased -= u32::from(runs_program));
        job.lone_attempts.remove(&(attempt.started, ticket));
        job.lone_attempts.extend(survivor.map(|survivor| (survivor.started, survivor.ticket)));
        self.accounts.attempt_ended(job.definition.submitter, attempt.share.cores);
        Some(attempt)
    }

    fn recall_leases(&mut self, worker: WorkerId, failure: Failure) {
        for ticket in self.workers.update(worker, |worker| worker.leases.clone()).into_keys() {
            self.recall(worker, ticket, failure.clone());
        }
    }

    /// A result that was counted before the connection broke must not be counted again, so only a lease that
    /// was never stored, or was the task's last and has merely lapsed, is adopted.
    fn take_ready(&mut self, worker: WorkerId, ticket: Ticket) -> Option<crate::task::Ready> {
        let job = self.jobs.get_mut(&ticket.job)?;
        let entry = job.tasks.get(&ticket.task)?;
        let was_heard = entry.setbacks.as_ref().is_some_and(|past| {
            past.failed_on.contains(&worker) || past.votes.iter().any(|(voter, _)| *voter == worker)
        });
        let is_trusted = self.workers.get(worker)?.quarantine.is_none();
        let is_wanted = is_trusted && !was_heard && ticket.attempt.saturating_add(1) >= entry.attempts_made;
        let queue = job.queue_of(ticket.task);
        let place =
            queue.iter().position(|ready| is_wanted && (ready.task, ready.digest) == (ticket.task, ticket.digest))?;
        queue.remove(place)
    }
}
