//! The events that come from workers, and from their silence.

use crate::blame::Fate;
use crate::task::Attempt;
use crate::workers::round_down;
use crate::{Effect, Moment, Scheduler};
use gleaner_core::{AttemptState, Block, Capacity, Failure, Ticket, WorkerId};
use std::collections::BTreeSet;
use std::time::Duration;

const QUARANTINE: Duration = Duration::from_secs(600);
/// A relay may take thousands with it. See [`Scheduler::is_planning`].
const WORKERS_LOST_PER_EVENT_MAX: usize = 128;

impl Scheduler {
    /// Moves the clock, and takes back the tasks of workers that have been silent for too long.
    pub fn advance(&mut self, now: Moment) {
        self.now = now;
        for _ in 0..WORKERS_LOST_PER_EVENT_MAX {
            let Some(id) = self.workers.first_due(now.uptime) else { return };
            self.workers.update(id, |worker| worker.quarantine.take_if(|(until, _)| *until <= now.uptime));
            if self.workers.update(id, |worker| worker.leases_expire_at.take_if(|at| *at <= now.uptime)).is_some() {
                let is_cut_off = self.workers.get(id).is_some_and(|worker| worker.is_cut_off);
                self.worker_disconnected(id);
                for ticket in self.tickets_of(id) {
                    self.effects.push(Effect::Stop(id, ticket));
                    self.attempt_lost(id, ticket, if is_cut_off { Fate::CutOff } else { Fate::Silent });
                }
            }
        }
    }

    /// Attempts that the worker is still `running` go on if their tasks are still wanted.
    pub fn worker_connected(&mut self, id: WorkerId, capacity: Capacity, running: &[Ticket], has_restarted: bool) {
        let lapses = self.take_lapses(id);
        self.capacity_changed(id, capacity);
        // It may be on another link now.
        self.workers.update(id, |worker| worker.pace = None);
        let running = BTreeSet::from_iter(running.iter().copied());
        let held = self.tickets_of(id);
        for &ticket in held.difference(&running) {
            match has_restarted {
                true => self.attempt_lost(id, ticket, Fate::Restarted),
                false => self.attempt_failed(id, ticket, Failure::Interrupted),
            }
        }
        for &ticket in running.difference(&held) {
            match self.take_ready(id, ticket) {
                Some(ready) => drop(self.start_attempt(ticket.job, &ready, id, Some(ticket.attempt))),
                None => self.effects.push(Effect::Stop(id, ticket)),
            }
        }
        self.judge_return(id, lapses, has_restarted);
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
        let lapses = self.workers.update(id, |worker| {
            (worker.connected, worker.is_cut_off, worker.leases_expire_at) = (true, false, Some(expiry));
            worker.capacity.disk_bytes = round_down(disk_bytes);
            std::mem::take(&mut worker.lapses)
        });
        self.judge_return(id, lapses, false);
    }

    /// It gets nothing new, but keeps its leases until they expire, in case it comes back.
    pub fn worker_disconnected(&mut self, id: WorkerId) {
        self.workers.update(id, |worker| worker.connected = false);
    }

    /// It has said goodbye, so its tasks are not to blame.
    pub fn worker_left(&mut self, id: WorkerId) {
        self.worker_disconnected(id);
        self.recall_leases(id);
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
            let past = job.task_mut(ticket.task).setbacks();
            (past.crashes, past.blame) = (0, 0);
            self.keeping.charge(job);
            self.note_change(ticket.job);
        }
    }

    pub(crate) fn quarantine(&mut self, worker: WorkerId, cause: &'static str) {
        let until = self.now.uptime + QUARANTINE;
        self.workers.update(worker, |worker| (worker.quarantine, worker.strikes) = (Some((until, cause)), 0));
        self.recall_leases(worker);
    }

    pub(crate) fn recall(&mut self, worker: WorkerId, ticket: Ticket, failure: Failure) {
        self.effects.push(Effect::Stop(worker, ticket));
        self.attempt_failed(worker, ticket, failure);
    }

    /// Ends the attempt, if it is running, and leaves its task for the caller to deal with.
    pub(crate) fn release(&mut self, worker: WorkerId, ticket: Ticket, ending: AttemptState) -> Option<Attempt> {
        let runs_program = self.holds_lease(worker, ticket).then(|| self.kind_of(ticket).needs.runs_programs)?;
        self.workers.update(worker, |worker| {
            worker.leases.remove(&ticket);
            worker.programs_leased -= u32::from(runs_program);
        });
        self.record_end(worker, ticket, ending);
        let job = self.jobs.get_mut(&ticket.job).expect("a lease has a job");
        let attempts = &mut job.task_mut(ticket.task).attempts;
        let attempt = attempts.extract_if(.., |attempt| (attempt.worker, attempt.ticket) == (worker, ticket)).last();
        attempts.shrink_to_fit();
        let (attempt, survivor) = (attempt.expect("a lease has an attempt"), attempts.first().copied());
        job.attempts -= 1;
        job.count_handed(worker, ticket.task, -1);
        job.lone_attempts.remove(&(attempt.started, ticket));
        job.lone_attempts.extend(survivor.map(|survivor| (survivor.started, survivor.ticket)));
        self.accounts.attempt_ended(job.definition.submitter, attempt.share.cores);
        self.note_change(ticket.job);
        Some(attempt)
    }

    fn recall_leases(&mut self, worker: WorkerId) {
        self.tickets_of(worker).into_iter().for_each(|ticket| self.recall(worker, ticket, Failure::Interrupted));
    }

    fn tickets_of(&self, worker: WorkerId) -> BTreeSet<Ticket> {
        self.workers.get(worker).into_iter().flat_map(|worker| worker.leases.keys().copied()).collect()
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
        queue.get_mut(ticket.task).filter(|ready| is_wanted && ready.digest == ticket.digest)?;
        queue.remove(ticket.task)
    }
}
