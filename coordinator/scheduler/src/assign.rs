//! Choosing which task goes to which worker.

use crate::job::Job;
use crate::matching::{Fit, Matcher};
use crate::task::{Attempt, Ready};
use crate::workers::Workers;
use crate::{BlockStore, Effect, Scheduler, Wanted};
use gleaner_core::{JobId, Ticket, WorkerId};
use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

/// How many of a job's ready tasks are made ahead and compared.
const WINDOW: usize = 16;
/// A straggler has run for this many times as long as the job's other tasks, and for at least this long.
const STRAGGLER_FACTOR: u32 = 2;
const STRAGGLER_TIME_MIN: Duration = Duration::from_secs(5);

impl Scheduler {
    /// Leases tasks until the workers or the tasks run out.
    pub fn assign(&mut self) {
        let mut candidates: Vec<JobId> = self.running.iter().copied().collect();
        // A job that must wait holds a worker back from those after it, or small tasks would starve large ones.
        let mut reserved = BTreeSet::new();
        loop {
            candidates.sort_by_cached_key(|id| std::cmp::Reverse(self.accounts.rank(&self.jobs[id])));
            loop {
                let Some(&id) = candidates.last() else { return };
                if let Some((ready, worker)) = self.next_for(id, &mut reserved) {
                    let attempt = self.start_attempt(id, &ready, worker, None);
                    self.effects.push(Effect::Run(worker, self.jobs[&id].lease(&attempt, ready.inputs).into()));
                    break;
                }
                candidates.pop();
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
        let attempt = Attempt { worker, ticket, share, started: self.now.uptime };
        entry.attempts.reserve_exact(1);
        entry.attempts.push(attempt);
        self.leases_given += 1;
        job.last_served = self.leases_given;
        self.index_attempt(attempt);
        self.record_lease(&attempt, is_adopted);
        self.unsaved.insert(id);
        attempt
    }

    pub(crate) fn index_attempt(&mut self, Attempt { worker, ticket, share, started }: Attempt) {
        let job = self.jobs.get_mut(&ticket.job).expect("an attempt has a job");
        job.attempts += 1;
        if job.tasks[&ticket.task].attempts.len() == 1 {
            job.lone_attempts.insert((started, ticket));
        }
        self.accounts.attempt_started(job.definition.submitter, share.cores, self.leases_given);
        let runs_program = job.kind_of(ticket.task).needs.runs_programs;
        self.workers.update(worker, |worker| {
            worker.leases.insert(ticket, share);
            worker.programs_leased += u32::from(runs_program);
        });
    }

    fn next_for(&mut self, id: JobId, reserved: &mut BTreeSet<WorkerId>) -> Option<(Ready, WorkerId)> {
        let job = self.jobs.get_mut(&id).expect("a running job exists");
        let kinds: Vec<u16> = job.waiting_kinds().collect();
        if kinds.is_empty() {
            let is_allowed = self.settings.blocks == BlockStore::Durable;
            return is_allowed.then(|| second_copy(job, &self.workers, reserved, self.now.uptime))?;
        }
        let retried = job.progress.retried;
        let found = kinds.into_iter().find_map(|kind| self.next_of_kind(id, kind, reserved));
        // A new task may have lacked an input, whose maker is then ready, and may be of a kind that was passed over.
        if found.is_none() && self.jobs[&id].progress.retried > retried { self.next_for(id, reserved) } else { found }
    }

    fn next_of_kind(&mut self, id: JobId, kind: u16, reserved: &mut BTreeSet<WorkerId>) -> Option<(Ready, WorkerId)> {
        let (job, workers) = (self.jobs.get_mut(&id).expect("a running job exists"), &self.workers);
        // Built-in tasks are made ahead, to compare where their inputs lie. Programs are made for a waiting worker.
        let (queue, is_made_ahead) = (usize::from(kind), !job.kinds[usize::from(kind)].needs.runs_programs);
        loop {
            let can_make = job.ready[queue].len() < WINDOW && job.bag.has_task_of(kind);
            let mut waiting_worker = None;
            if !(can_make && is_made_ahead) {
                let choice = choose(job, &job.ready[queue], workers, reserved);
                if let Some((Fit::Starts | Fit::Queues, place, worker)) = choice {
                    job.next_kind = (kind + 1) % job.kinds.len() as u16;
                    return Some((job.ready[queue].remove(place).expect("the place was just found"), worker));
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
            self.unsaved.insert(id);
        }
    }
}

/// Prefers the worker that holds a task's input, unless the task would wait there longer than elsewhere.
fn choose(
    job: &Job,
    queue: &VecDeque<Ready>,
    workers: &Workers,
    reserved: &BTreeSet<WorkerId>,
) -> Option<(Fit, usize, WorkerId)> {
    let window = || queue.iter().take(WINDOW).map(|ready| Matcher::of_task(job, ready, workers)).enumerate();
    let anywhere = window()
        .filter_map(|(place, matcher)| matcher.best(reserved).map(|(fit, worker)| (fit, place, worker)))
        .min()?;
    let at_its_holder = window().find_map(|(place, matcher)| {
        let holder = matcher.ready?.holder.filter(|holder| !reserved.contains(holder))?;
        (matcher.fit_on(holder)? <= anywhere.0).then_some((anywhere.0, place, holder))
    });
    at_its_holder.filter(|_| anywhere.0 != Fit::Later).or(Some(anywhere))
}

/// Near a job's end, an idle worker races the oldest attempt if that is far slower than the others were.
/// The coordinator's own cores race a built-in task as soon as they would have finished it.
fn second_copy(
    job: &mut Job,
    workers: &Workers,
    reserved: &BTreeSet<WorkerId>,
    now: Duration,
) -> Option<(Ready, WorkerId)> {
    let &(started, ticket) = job.lone_attempts.first()?;
    let usual = *job.progress.task_times.get(&job.tasks[&ticket.task].task.kind)?;
    let is_straggling = now - started >= STRAGGLER_TIME_MIN.max(usual * STRAGGLER_FACTOR);
    if !is_straggling && job.kind_of(ticket.task).needs.runs_programs {
        return None;
    }
    let ready = job.resolve(ticket.task);
    let matcher = Matcher::of_task(job, &ready, workers);
    let is_overdue = matcher.home(reserved).is_some_and(|home| now - started > home.time_for(ready.input_bytes()));
    let (Fit::Starts, worker) = (is_straggling || is_overdue).then(|| matcher.best(reserved))?? else { return None };
    job.lone_attempts.pop_first();
    Some((ready, worker))
}
