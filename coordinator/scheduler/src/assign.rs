//! Choosing which task goes to which worker.

use crate::job::Job;
use crate::task::{Ready, TaskState};
use crate::workers::Workers;
use crate::{Effect, Scheduler};
use gleaner_core::{JobId, Lease, WorkerId};
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

/// How many of a job's ready tasks are made ahead and compared.
const WINDOW: usize = 16;

impl Scheduler {
    /// Leases tasks until the workers or the tasks run out. Jobs take turns.
    pub fn assign(&mut self) {
        let mut passed_over = 0;
        while passed_over < self.runnable.len() && self.workers.with_room().next().is_some() {
            let next = self.runnable.range((Excluded(self.last_served), Unbounded)).next();
            let id = *next.or(self.runnable.first()).expect("some job is runnable");
            self.last_served = id;
            let job = self.jobs.get_mut(&id).expect("a runnable job exists");
            while job.ready.len() < WINDOW && job.bag.has_task() {
                job.make_task();
                self.unsaved.insert(id);
            }
            if job.ready.is_empty() {
                self.runnable.remove(&id);
            } else if let Some((place, worker)) = choose(job, &self.workers) {
                let lease = self.lease(id, place, worker);
                self.effects.push(Effect::Run(worker, lease));
                passed_over = 0;
            } else {
                passed_over += 1;
            }
        }
    }

    /// Takes the task at this place in the job's ready queue.
    pub(crate) fn lease(&mut self, id: JobId, place: usize, worker: WorkerId) -> Lease {
        let job = self.jobs.get_mut(&id).expect("a ready task has a job");
        let lease = job.ready.remove(place).expect("the place was just found").lease;
        job.task_mut(lease.ticket.task).state = TaskState::Leased(worker, lease.ticket.digest);
        job.leased += 1;
        self.workers.update(worker, |worker| worker.leases.insert(lease.ticket));
        self.unsaved.insert(id);
        lease
    }
}

/// Prefers the worker that holds a task's input, unless the task would queue there while a core is free elsewhere.
fn choose(job: &Job, workers: &Workers) -> Option<(usize, WorkerId)> {
    let window = || job.ready.iter().take(WINDOW).enumerate();
    let any_core_is_free = workers.with_room().next()?.1 > 0;
    let at_its_holder = window().find_map(|(place, ready)| {
        let holder = ready.holder?;
        let view = workers.get(holder)?;
        let suits = view.has_room() && (view.free_cores() > 0 || !any_core_is_free);
        (suits && may_run(job, ready, holder, workers)).then_some((place, holder))
    });
    at_its_holder.or_else(|| {
        window().find_map(|(place, ready)| {
            let (worker, _) = workers.with_room().find(|(worker, _)| may_run(job, ready, *worker, workers))?;
            Some((place, worker))
        })
    })
}

/// A task returns to a worker that failed it only when every available worker has.
fn may_run(job: &Job, ready: &Ready, worker: WorkerId, workers: &Workers) -> bool {
    let failed_on = &job.tasks[&ready.lease.ticket.task].failed_on;
    let is_willing = |id: &&WorkerId| workers.get(**id).is_some_and(|worker| worker.is_willing());
    !failed_on.contains(&worker)
        || failed_on.iter().filter(is_willing).collect::<BTreeSet<_>>().len() == workers.willing()
}
