//! Which workers can run a task, which of them suits it best, and why none can.

use crate::bags::counted;
use crate::job::Job;
use crate::task::Ready;
use crate::workers::{Class, WorkerView, Workers};
use gleaner_core::units::show_size;
use gleaner_core::{Capacity, Needs, Share, WorkerId, is_platform};
use std::collections::BTreeSet;
use std::time::Duration;

/// How many workers of one class are considered.
const CANDIDATES_MAX: usize = 64;
/// A worker holds about this much waiting work for each core, so that short tasks never wait for the network.
const QUEUED_TIME: Duration = Duration::from_millis(25);
const QUEUED_PER_CORE_MAX: u128 = 32;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Starts,
    Queues,
    Later,
}

/// The first need that a worker cannot meet even when idle, and how many come before it.
fn first_unmet(capacity: &Capacity, needs: &Needs, disk_bytes: u64) -> Option<usize> {
    let is_met = [
        needs.platforms.is_empty() || needs.platforms.iter().any(|wanted| is_platform(&capacity.platform, wanted)),
        capacity.runs_programs || !needs.runs_programs,
        needs.labels.iter().all(|label| capacity.has_label(label)),
        capacity.gpus >= needs.gpus,
        capacity.cores >= needs.cores,
        capacity.memory_bytes >= needs.memory_bytes.unwrap_or(0),
        capacity.disk_bytes >= disk_bytes,
    ];
    is_met.iter().position(|is_met| !is_met)
}

/// What the worker that comes closest lacks. `None` if one can meet the needs.
pub fn unmet_need<'a>(
    capacities: impl Iterator<Item = &'a Capacity>,
    needs: &Needs,
    disk_bytes: u64,
) -> Option<String> {
    let shortfalls: Option<Vec<usize>> = capacities.map(|capacity| first_unmet(capacity, needs, disk_bytes)).collect();
    Some(match shortfalls?.into_iter().max()? {
        0 => format!("the platform {}", needs.platforms.join(" or ")),
        1 => "a working sandbox".into(),
        2 => format!("the labels {}", Vec::from_iter(needs.labels.iter().cloned()).join(", ")),
        3 => counted(needs.gpus.into(), "GPU"),
        4 => format!("{} cores", needs.cores),
        5 => format!("{} of memory", show_size(needs.memory_bytes.unwrap_or(0))),
        _ => format!("{} of disk (a client's --cache)", show_size(disk_bytes)),
    })
}

impl Job {
    /// How many of its programs may wait on a worker, for each core.
    pub fn queued_per_core(&self, kind: u16) -> i64 {
        let time = self.progress.task_times.get(&kind).filter(|_| self.kinds[usize::from(kind)].needs.runs_programs);
        time.map_or(0, |time| (QUEUED_TIME.as_micros() / time.as_micros().max(1)).min(QUEUED_PER_CORE_MAX) as i64)
    }
}

/// One job's view of the workers. Without a task, it speaks for one that has yet to be made.
///
/// Whatever it reads of the job must be part of the job's [`crate::demand`].
pub(crate) struct Matcher<'a> {
    pub job: &'a Job,
    pub kind: u16,
    pub ready: Option<&'a Ready>,
    pub workers: &'a Workers,
}

impl<'a> Matcher<'a> {
    pub fn of_task(job: &'a Job, ready: &'a Ready, workers: &'a Workers) -> Self {
        Self { job, kind: ready.kind, ready: Some(ready), workers }
    }

    /// The most ordinary worker that can start the task, or else the least loaded that could run it at all.
    pub fn best(&self, reserved: &BTreeSet<WorkerId>) -> Option<(Fit, WorkerId)> {
        if let Some(wanted) = self.for_relay() {
            return self.best_relay(wanted);
        }
        let home = self.home(reserved);
        // Its class may have more idle PCs than are considered.
        let own = home.as_ref().filter(|home| !reserved.contains(&home.id));
        let mut best = own.map(|home| (self.fit(home.view), -home.view.free_cores(), home.id));
        if let Some((Fit::Starts, _, id)) = best {
            return Some((Fit::Starts, id));
        }
        let queued_per_core = self.job.queued_per_core(self.kind);
        for class in self.workers.classes() {
            // There may be hundreds, and this is far quicker than a look at a member.
            let hope = (self.best_fit_in(class, queued_per_core), -class.most_free_cores);
            if best.is_some_and(|(fit, load, _)| (fit, load) <= hope) || !self.suits(&class.capacity) {
                continue;
            }
            let candidates =
                class.members().take(CANDIDATES_MAX).filter(|id| !reserved.contains(id) && self.may_run(*id));
            let candidates = candidates.filter_map(|id| Some((id, self.workers.get(id)?)));
            for (id, worker) in candidates.filter(|(id, it)| home.as_ref().is_none_or(|home| home.yields_to(*id, it))) {
                let (fit, free_cores) = (self.fit(worker), worker.free_cores());
                if fit == Fit::Starts {
                    return Some((fit, id));
                }
                best = best.into_iter().chain([(fit, -free_cores, id)]).min();
                if free_cores <= 0 {
                    break;
                }
            }
        }
        best.map(|(fit, _, id)| (fit, id))
    }

    pub fn fit_on(&self, id: WorkerId) -> Option<Fit> {
        let worker = self.workers.get(id).filter(|worker| self.is_able(worker) && self.may_run(id))?;
        self.home(&BTreeSet::new()).is_none_or(|home| home.yields_to(id, worker)).then(|| self.fit(worker))
    }

    pub fn share(&self, capacity: &Capacity) -> Share {
        let share = capacity.share(self.needs());
        let past = self.ready.and_then(|ready| self.job.tasks[&ready.task].setbacks.as_ref());
        if past.is_some_and(|past| past.needs_isolation()) { Share { cores: capacity.cores, ..share } } else { share }
    }

    pub fn able_workers(&self) -> usize {
        self.classes().map(|class| class.members().len()).sum()
    }

    /// `None` if the job is only waiting for its turn.
    pub fn obstacle(&self) -> Option<String> {
        if let Some(wanted) = self.for_relay() {
            return self.relay_obstacle(wanted);
        }
        if self.workers.classes().is_empty() {
            return Some("no worker is available".into());
        }
        match unmet_need(self.workers.classes().iter().map(|class| &class.capacity), self.needs(), self.disk_bytes()) {
            Some(need) => Some(match &*self.job.kinds[usize::from(self.kind)].name {
                "" => format!("no available worker has {need}"),
                name => format!("no available worker has {need}, which {name} needs"),
            }),
            None => {
                self.best(&BTreeSet::new()).is_none().then(|| "--verify needs another worker to repeat a task".into())
            }
        }
    }

    /// No member does better.
    fn best_fit_in(&self, class: &Class, queued_per_core: i64) -> Fit {
        let Capacity { cores, prefetch, .. } = class.capacity;
        let depth = if self.needs().runs_programs { queued_per_core * i64::from(cores) } else { prefetch.into() };
        match class.most_free_cores {
            free if free >= self.needs().cores.into() => Fit::Starts,
            free if free + depth > 0 => Fit::Queues,
            _ => Fit::Later,
        }
    }

    fn suits(&self, capacity: &Capacity) -> bool {
        first_unmet(capacity, self.needs(), self.disk_bytes()).is_none()
    }

    fn fit(&self, worker: &WorkerView) -> Fit {
        let share = self.share(&worker.capacity);
        if worker.can_start(share) {
            return Fit::Starts;
        }
        let depth = match self.needs().runs_programs {
            true => self.job.queued_per_core(self.kind) * worker.cores_offered(),
            false => worker.capacity.prefetch.into(),
        };
        // Only plain tasks queue, and only behind each other, so that any of them can take any core.
        let plain = worker.capacity.share(&Needs::default());
        let is_plain = share == plain && worker.leases.values().all(|other| *other == plain);
        if is_plain && worker.free_cores() + depth > 0 { Fit::Queues } else { Fit::Later }
    }

    /// A worker gives one opinion of a task. It gets one that it failed only when all have failed it.
    pub fn may_run(&self, id: WorkerId) -> bool {
        let Some(entry) = self.ready.map(|ready| &self.job.tasks[&ready.task]) else { return true };
        if entry.attempts.iter().any(|attempt| attempt.worker == id) {
            return false;
        }
        let Some(past) = &entry.setbacks else { return true };
        let voters = || past.votes.iter().map(|(voter, _)| voter);
        let tried = past.failed_on.iter().chain(voters());
        let tried = tried.filter(|id| self.workers.get(**id).is_some_and(|worker| self.is_able(worker)));
        voters().all(|voter| *voter != id)
            && (!past.failed_on.contains(&id) || tried.collect::<BTreeSet<_>>().len() == self.able_workers())
    }

    fn classes(&self) -> impl Iterator<Item = &Class> {
        self.workers.classes().iter().filter(|class| self.suits(&class.capacity))
    }

    pub fn is_able(&self, worker: &WorkerView) -> bool {
        worker.is_willing() && self.for_relay().is_none() && self.suits(&worker.capacity)
    }

    pub fn needs(&self) -> &Needs {
        &self.job.kinds[usize::from(self.kind)].needs
    }

    fn disk_bytes(&self) -> u64 {
        self.ready.map_or(0, |ready| ready.disk_bytes)
    }
}
