//! What each job asks of a worker. It is worked out when the job has changed, so that no event looks at the others.

use crate::assign::WINDOW;
use crate::copies::Occasion;
use crate::job::Job;
use crate::lines::{Demand, Place};
use crate::task::TaskEntry;
use crate::{BlockStore, Kind, Scheduler};
use gleaner_core::{JobId, encode};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

/// Which of the running jobs need attention.
#[derive(Default)]
pub(crate) struct Attention {
    /// Their places may be out of date.
    pub changed: BTreeSet<JobId>,
    pub planning: BTreeSet<JobId>,
    pub has_more_leases: bool,
    /// When the oldest attempt of each becomes a straggler.
    alarms: BTreeSet<(Duration, JobId)>,
}

impl Scheduler {
    /// Follows whatever may have changed a job's bag, tasks or attempts.
    pub(crate) fn note_change(&mut self, id: JobId) {
        self.unsaved.insert(id);
        self.attention.changed.insert(id);
        let job = &self.jobs[&id];
        match job.is_running() && job.bag.is_planning() {
            true => self.attention.planning.insert(id),
            false => self.attention.planning.remove(&id),
        };
    }

    pub(crate) fn place_changed_jobs(&mut self) {
        while let Some(&(_, id)) = self.attention.alarms.first().filter(|(time, _)| *time <= self.now.uptime) {
            self.place(id);
        }
        while let Some(id) = self.attention.changed.pop_first() {
            self.place(id);
        }
    }

    /// Puts the job in the line of its present demand, or in none.
    pub(crate) fn place(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.tasks_total = job.bag.outline().tasks;
        let (has_home, now) = (self.workers.own.is_some(), self.now.uptime);
        let (mut demand, mut alarm) = (job.demand_of_tasks(has_home).filter(|_| job.is_running()), None);
        if demand.is_none() && self.settings.blocks == BlockStore::Durable {
            demand = job.occasion_for_copy(has_home, now).map(|occasion| job.demand_of_copy(occasion));
            alarm = job.straggles_at().filter(|time| *time > now);
        }
        let (priority, last_served) = (Reverse(job.definition.rules.priority), job.last_served);
        let place = demand.map(|demand| Place { priority, last_served, job: id, demand });
        self.accounts.move_job(job.definition.submitter, std::mem::replace(&mut job.place, place), place);
        if let Some(old) = std::mem::replace(&mut job.alarm, alarm) {
            self.attention.alarms.remove(&(old, id));
        }
        self.attention.alarms.extend(alarm.map(|time| (time, id)));
    }
}

impl Job {
    /// It must cover all that a [`crate::matching::Matcher`] reads of a job. `None` if the job has no task to give.
    fn demand_of_tasks(&self, has_home: bool) -> Option<Demand> {
        let (mut digest, mut can_queue) = (DefaultHasher::new(), None);
        for kind in (0..self.kinds.len() as u16).filter(|kind| self.is_waiting(*kind)) {
            let (queue, Kind { needs, for_relay, .. }) =
                (&self.ready[usize::from(kind)], &self.kinds[usize::from(kind)]);
            let can_make = queue.len() < WINDOW && self.bag.has_task_of(kind);
            let queued_per_core = self.queued_per_core(kind);
            (self.digests_of_needs[usize::from(kind)], can_make, queued_per_core).hash(&mut digest);
            // Of the tasks that may go anywhere, the smallest fits wherever any does.
            let mut least_disk = u64::MAX;
            for ready in queue.iter().take(WINDOW) {
                match &self.tasks[&ready.task] {
                    entry if entry.is_choosy() => {
                        (entry.digest_of_choice(), disk_class(ready.disk_bytes)).hash(&mut digest)
                    }
                    _ => least_disk = least_disk.min(disk_class(ready.disk_bytes)),
                }
            }
            least_disk.hash(&mut digest);
            // Roughly will do, since a job that the PCs are too slow for still runs on the own cores.
            (has_home && !needs.runs_programs).then(|| self.tasks_left().checked_ilog2()).hash(&mut digest);
            can_queue = can_queue.max(Some(!needs.runs_programs || for_relay.is_some() || queued_per_core > 0));
        }
        can_queue.map(|can_queue| Demand { digest: digest.finish(), can_queue })
    }

    /// It leaves out which worker has the first copy, so a second may come late. Nothing depends on one.
    fn demand_of_copy(&self, occasion: Occasion) -> Demand {
        let (_, ticket) = self.lone_attempts.first().expect("there is an attempt to copy");
        let (entry, mut digest) = (&self.tasks[&ticket.task], DefaultHasher::new());
        (occasion, self.digests_of_needs[usize::from(entry.task.kind)], entry.digest_of_choice()).hash(&mut digest);
        Demand { digest: digest.finish(), can_queue: false }
    }
}

impl Kind {
    pub(crate) fn digest_of_needs(&self) -> u64 {
        let mut digest = DefaultHasher::new();
        encode(&self.needs).hash(&mut digest);
        if let Some(wanted) = &self.for_relay {
            format!("{:?}", wanted.relay).hash(&mut digest);
            wanted.inside.iter().for_each(|kind| kind.digest_of_needs().hash(&mut digest));
        }
        digest.finish()
    }
}

impl TaskEntry {
    /// Whether its past rules some workers out.
    fn is_choosy(&self) -> bool {
        self.setbacks.as_ref().is_some_and(|past| past.needs_isolation() || past.failed_on.len() + past.votes.len() > 0)
    }

    fn digest_of_choice(&self) -> u64 {
        let mut digest = DefaultHasher::new();
        if let Some(past) = self.setbacks.as_ref().filter(|_| self.is_choosy()) {
            (past.needs_isolation(), &past.failed_on).hash(&mut digest);
            past.votes.iter().for_each(|(voter, _)| voter.hash(&mut digest));
        }
        digest.finish()
    }
}

/// Workers' disks are rounded down, so tasks of one class fit the same workers.
fn disk_class(bytes: u64) -> u64 {
    bytes.checked_sub(1).map_or(0, |less| crate::workers::round_down(less) + 1)
}
