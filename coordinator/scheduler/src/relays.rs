//! Relays, as workers that take only whole sub-nets. A core of a relay's offer is room for one.

use crate::job::Job;
use crate::matching::{Fit, Matcher, unmet_need};
use crate::{Kind, Scheduler, WorkerView};
use gleaner_core::units::show_size;
use gleaner_core::{Capacity, JobId, TaskId, WorkerId};
use gleaner_flow::Relay;
use std::collections::{BTreeMap, BTreeSet};

/// How many relays that could start a sub-net are compared.
const CANDIDATES_MAX: usize = 64;

/// What a kind of task that is a sub-net asks for.
#[derive(Clone)]
pub struct ForRelay {
    pub relay: Relay,
    /// The kinds of task within it, one for each set of needs.
    pub inside: Vec<Kind>,
}

/// What a relay has for sub-nets.
pub(crate) struct Office {
    name: String,
    /// One of each kind.
    workers: Vec<Capacity>,
}

#[derive(Default)]
pub(crate) struct Relays {
    /// In lower case.
    by_name: BTreeMap<String, WorkerId>,
    with_room: BTreeSet<WorkerId>,
    /// In lower case too. No name is ever given again.
    revoked: BTreeSet<String>,
}

/// Why a job cannot go on, although none of its tasks is running.
pub struct Stall {
    pub reason: String,
    /// Whether some worker would suit the task, if only its inputs were smaller.
    pub is_for_disk: bool,
}

impl Relays {
    /// Follows every change to a worker.
    pub fn index(&mut self, id: WorkerId, worker: &WorkerView) {
        if worker.office.is_some() {
            match worker.takes_tasks() && worker.free_cores() > 0 {
                true => self.with_room.insert(id),
                false => self.with_room.remove(&id),
            };
        }
    }
}

impl Scheduler {
    /// Makes it a relay, with one of each kind of worker that it has. This comes before its first offer.
    pub fn office_changed(&mut self, id: WorkerId, name: &str, workers: Vec<Capacity>) {
        self.workers.relays.by_name.insert(name.to_lowercase(), id);
        self.workers.update(id, |relay| relay.office = Some(Office { name: name.into(), workers }.into()));
    }

    /// A driver that has loaded the scheduler says so again.
    pub fn relay_revoked(&mut self, name: &str) {
        self.workers.relays.revoked.insert(name.to_lowercase());
    }

    /// One of each kind of worker that takes tasks, with how many there are.
    pub fn kinds_of_worker(&self) -> impl Iterator<Item = (&Capacity, usize)> {
        self.workers.classes().iter().map(|class| (&class.capacity, class.members().len()))
    }

    /// Cores that take tasks and have none, counted up to `most`.
    pub fn idle_cores(&self, most: usize) -> usize {
        let free_cores = |id| self.workers.get(id).map_or(0, |worker| worker.free_cores().max(0) as usize);
        let classes = self.workers.classes().iter();
        let idle = classes.flat_map(|class| class.members().map(free_cores).take_while(|free| *free > 0));
        idle.take(most).sum::<usize>().min(most)
    }

    pub fn stall(&self, id: JobId) -> Option<Stall> {
        let job = self.jobs.get(&id).filter(|job| job.is_running() && job.attempts == 0)?;
        job.waiting_kinds().find_map(|kind| {
            let obstacle = |ready| Matcher { job, kind, ready, workers: &self.workers }.obstacle();
            let reason = obstacle(job.ready[usize::from(kind)].front())?;
            Some(Stall { reason, is_for_disk: obstacle(None).is_none() })
        })
    }

    /// Why a sub-net that a relay holds may not be getting anywhere.
    pub(crate) fn trouble_at_relays(&self, job: &Job) -> Option<String> {
        job.handed.keys().find_map(|(relay, kind)| {
            let Kind { name, for_relay, .. } = &job.kinds[usize::from(*kind)];
            let relay = self.workers.get(*relay)?;
            let lack = if relay.connected { relay.lack(for_relay.as_ref()?)? } else { "is not connected".into() };
            Some(format!("{name} is at the relay {}, which {lack}", relay.office.as_ref()?.name))
        })
    }
}

impl WorkerView {
    fn lack(&self, wanted: &ForRelay) -> Option<String> {
        let workers = &self.office.as_ref()?.workers;
        if workers.is_empty() {
            return Some("has no available worker".into());
        }
        if self.capacity.disk_bytes == 0 {
            return Some("has a full disk".into());
        }
        wanted.inside.iter().find_map(|Kind { name, needs, .. }| {
            let need = unmet_need(workers.iter(), needs, 0)?;
            Some(format!("has no available worker with {need} for {name}"))
        })
    }
}

impl Matcher<'_> {
    pub(crate) fn for_relay(&self) -> Option<&ForRelay> {
        self.job.kinds[usize::from(self.kind)].for_relay.as_ref()
    }

    /// The suitable relay with the fewest sub-nets. It gets one that it failed only when all have failed it.
    pub(crate) fn best_relay(&self, wanted: &ForRelay) -> Option<(Fit, WorkerId)> {
        let past = self.ready.and_then(|ready| self.job.tasks[&ready.task].setbacks.as_deref());
        let has_voted = |id: &WorkerId| past.is_some_and(|past| past.votes.iter().any(|(voter, _)| voter == id));
        let has_failed = |id: &WorkerId| past.is_some_and(|past| past.failed_on.contains(id));
        let suits = |id: &WorkerId| !has_voted(id) && self.objection(*id, wanted).is_none();
        let all_have_failed = || self.relays_for(wanted).filter(suits).all(|id| has_failed(&id));
        let with_room = &self.workers.relays.with_room;
        let candidates: Box<dyn Iterator<Item = WorkerId>> = match wanted.relay {
            Relay::Any => Box::new(with_room.iter().copied()),
            Relay::Named(_) => Box::new(self.relays_for(wanted).filter(|id| with_room.contains(id))),
        };
        let candidates = candidates.filter(|id| suits(id) && (!has_failed(id) || all_have_failed()));
        let best = candidates.take(CANDIDATES_MAX).min_by_key(|id| self.workers.get(*id).map(WorkerView::leases));
        best.map(|id| (Fit::Starts, id))
    }

    /// `None` if the sub-net is only waiting for its turn.
    pub(crate) fn relay_obstacle(&self, wanted: &ForRelay) -> Option<String> {
        let name = &self.job.kinds[usize::from(self.kind)].name;
        let mut shown = None;
        for id in self.relays_for(wanted) {
            let objection = self.objection(id, wanted)?;
            let office = self.workers.get(id).filter(|relay| relay.connected).and_then(|relay| relay.office.as_ref());
            shown = shown.or(office.map(|office| format!("{} {objection}", office.name)));
        }
        let shown = shown.unwrap_or_else(|| match &wanted.relay {
            Relay::Any => "none is connected".into(),
            Relay::Named(relay) if self.workers.relays.revoked.contains(&relay.to_lowercase()) => {
                format!(
                    "{relay} has been revoked, and cannot come back; cancel the job, and submit it with another `relay`"
                )
            }
            Relay::Named(relay) => format!("{relay} is not connected"),
        });
        Some(format!("{name} waits for a relay, and {shown}"))
    }

    fn relays_for(&self, wanted: &ForRelay) -> Box<dyn Iterator<Item = WorkerId> + '_> {
        let by_name = &self.workers.relays.by_name;
        match &wanted.relay {
            Relay::Any => Box::new(by_name.values().copied()),
            Relay::Named(name) => Box::new(by_name.get(&name.to_lowercase()).copied().into_iter()),
        }
    }

    /// Why the relay cannot take the sub-net even when it is idle.
    fn objection(&self, id: WorkerId, wanted: &ForRelay) -> Option<String> {
        let relay = self.workers.get(id).expect("no worker is ever removed");
        let disk_bytes = self.ready.map_or(0, |ready| ready.disk_bytes);
        relay.lack(wanted).or_else(|| match relay.quarantine {
            Some((_, cause)) => Some(format!("is quarantined, because {cause}")),
            None if !relay.takes_tasks() => Some("takes no tasks".into()),
            None if relay.capacity.disk_bytes < disk_bytes => Some(format!("lacks {} of disk", show_size(disk_bytes))),
            None => None,
        })
    }
}

impl Job {
    /// Counts an attempt that starts or ends. Returns whether it is a sub-net's, which never gets a second copy.
    pub fn count_handed(&mut self, relay: WorkerId, task: TaskId, change: i32) -> bool {
        let is_handed = self.kind_of(task).for_relay.is_some();
        if is_handed {
            let key = (relay, self.tasks[&task].task.kind);
            let count = self.handed.remove(&key).unwrap_or(0) + change;
            self.handed.extend((count > 0).then_some((key, count)));
        }
        is_handed
    }
}
