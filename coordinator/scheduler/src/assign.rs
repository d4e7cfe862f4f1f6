//! Choosing which task goes to which worker.

use crate::fairness::Turn;
use crate::job::Job;
use crate::lines::FRONT_JOBS;
use crate::matching::{Fit, Matcher};
use crate::queue::Queue;
use crate::task::{Attempt, Ready};
use crate::workers::Workers;
use crate::{Effect, Scheduler, Wanted};
use gleaner_core::{JobId, TaskId, Ticket, WorkerId};
use std::collections::{BTreeMap, BTreeSet};

/// How many of a job's ready tasks are made ahead and compared.
pub(crate) const WINDOW: usize = 16;
/// A job may come to a grid with 100,000 idle PCs. See [`Scheduler::is_planning`].
const LEASES_PER_EVENT_MAX: u64 = 512;

impl Scheduler {
    /// Leases tasks until the workers or the tasks run out.
    pub fn assign(&mut self) {
        // A job that must wait holds a worker back from those after it, or small tasks would starve large ones.
        let mut reserved = BTreeSet::new();
        let (mut turn, mut refused_jobs, mut refusals) = (None, BTreeSet::new(), BTreeMap::new());
        let last_lease = self.leases_given + LEASES_PER_EVENT_MAX;
        loop {
            self.place_changed_jobs();
            self.attention.has_more_leases = self.leases_given == last_lease;
            if self.attention.has_more_leases {
                return;
            }
            if !self.workers.has_free_core() && self.accounts.jobs_that_can_queue == 0 {
                return;
            }
            turn = self.accounts.turns(turn).find(|Turn { place, .. }| {
                !refused_jobs.contains(&place.job) && refusals.get(&place.demand).is_none_or(|it| *it < FRONT_JOBS)
            });
            let Some(id) = turn.map(|turn| turn.place.job) else { return };
            if let Some((ready, worker)) = self.next_for(id, &mut reserved) {
                let attempt = self.start_attempt(id, &ready, worker, None);
                self.effects.push(Effect::Run(worker, self.jobs[&id].lease(&attempt, ready.inputs).into()));
                continue;
            }
            refused_jobs.insert(id);
            // It may have made tasks, and those are what no worker suits.
            self.place_changed_jobs();
            // A person who is at their limit says nothing of the workers.
            let job = &self.jobs[&id];
            if let Some(place) = job.place.filter(|_| !self.keeping.is_full(job.definition.submitter)) {
                *refusals.entry(place.demand).or_insert(0) += 1;
            }
        }
    }

    /// `number` is given for an attempt that the worker is already running.
    pub(crate) fn start_attempt(&mut self, id: JobId, ready: &Ready, worker: WorkerId, number: Option<u32>) -> Attempt {
        let job = self.jobs.get_mut(&id).expect("a ready task has a job");
        let capacity = &self.workers.get(worker).expect("it was just chosen").capacity;
        let share = Matcher::of_task(job, ready, &self.workers).share(capacity);
        let entry = job.task_mut(ready.task);
        let (is_adopted, number) = (number.is_some(), number.unwrap_or(entry.attempts_made));
        entry.attempts_made = entry.attempts_made.max(number.saturating_add(1));
        let ticket = Ticket { job: id, task: ready.task, attempt: number, digest: ready.digest };
        let attempt = Attempt { worker, ticket, share, started: self.now.uptime, has_begun: false };
        entry.attempts.reserve_exact(1);
        entry.attempts.push(attempt);
        self.leases_given += 1;
        job.last_served = self.leases_given;
        self.index_attempt(attempt);
        self.record_lease(&attempt, is_adopted);
        attempt
    }

    pub(crate) fn index_attempt(&mut self, Attempt { worker, ticket, share, started, .. }: Attempt) {
        let job = self.jobs.get_mut(&ticket.job).expect("an attempt has a job");
        job.attempts += 1;
        if !job.count_handed(worker, ticket.task, 1) && job.tasks[&ticket.task].attempts.len() == 1 {
            job.lone_attempts.insert((started, ticket));
        }
        self.accounts.attempt_started(job.definition.submitter, share.cores, self.leases_given);
        let runs_program = job.kind_of(ticket.task).needs.runs_programs;
        self.workers.update(worker, |worker| {
            worker.leases.insert(ticket, share);
            worker.programs_leased += u32::from(runs_program);
        });
        self.note_change(ticket.job);
    }

    fn next_for(&mut self, id: JobId, reserved: &mut BTreeSet<WorkerId>) -> Option<(Ready, WorkerId)> {
        let job = self.jobs.get_mut(&id).expect("a running job exists");
        let kinds: Vec<u16> = job.waiting_kinds().collect();
        if kinds.is_empty() {
            return job.second_copy(&self.workers, reserved, self.now.uptime);
        }
        if self.keeping.is_full(job.definition.submitter) {
            return None;
        }
        let retried = job.progress.retried;
        let found = kinds.into_iter().find_map(|kind| self.next_of_kind(id, kind, reserved));
        // A new task may have lacked an input, whose maker is then ready, and may be of a kind that was passed over.
        if found.is_none() && self.jobs[&id].progress.retried > retried { self.next_for(id, reserved) } else { found }
    }

    fn next_of_kind(&mut self, id: JobId, kind: u16, reserved: &mut BTreeSet<WorkerId>) -> Option<(Ready, WorkerId)> {
        // Built-in tasks are made ahead, to compare where their inputs lie. Programs are made for a waiting worker.
        let (queue, is_made_ahead) = (usize::from(kind), !self.jobs[&id].kinds[usize::from(kind)].needs.runs_programs);
        loop {
            let (job, workers) = (self.jobs.get_mut(&id).expect("a running job exists"), &self.workers);
            let can_make = job.ready[queue].len() < WINDOW && job.bag.has_task_of(kind);
            let mut waiting_worker = None;
            if !(can_make && is_made_ahead) {
                let choice = choose(job, &job.ready[queue], workers, reserved);
                if let Some((Fit::Starts | Fit::Queues, task, worker)) = choice {
                    job.next_kind = (kind + 1) % job.kinds.len() as u16;
                    return Some((job.ready[queue].remove(task).expect("it was just found"), worker));
                }
                reserved.extend(choice.map(|(.., worker)| worker));
                match can_make.then(|| Matcher { job, kind, ready: None, workers }.best(reserved))?? {
                    (Fit::Later, worker) => {
                        reserved.insert(worker);
                        return None;
                    }
                    (_, worker) => waiting_worker = Some(worker),
                }
            }
            job.make_task(Wanted { kind, worker: waiting_worker });
            self.note_change(id);
        }
    }
}

/// Prefers the worker that holds a task's input, unless the task would wait there longer than elsewhere.
fn choose(
    job: &Job,
    queue: &Queue,
    workers: &Workers,
    reserved: &BTreeSet<WorkerId>,
) -> Option<(Fit, TaskId, WorkerId)> {
    let window = || queue.iter().take(WINDOW).map(|ready| Matcher::of_task(job, ready, workers)).enumerate();
    let anywhere = window()
        .filter_map(|(place, matcher)| matcher.best(reserved).map(|(fit, worker)| (fit, place, worker)))
        .min()?;
    let at_its_holder = window().find_map(|(place, matcher)| {
        let holder = matcher.ready?.holder.filter(|holder| !reserved.contains(holder))?;
        (matcher.fit_on(holder)? <= anywhere.0).then_some((anywhere.0, place, holder))
    });
    let (fit, place, worker) = at_its_holder.filter(|_| anywhere.0 != Fit::Later).unwrap_or(anywhere);
    Some((fit, queue.iter().nth(place)?.task, worker))
}
