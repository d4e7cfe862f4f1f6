//! Whether a built-in task is worth sending to a PC, when the coordinator's own cores could run it.
//!
//! Such a task computes about as fast as a link can carry it. So a worker is judged by its *pace*: the seconds from
//! lease to result for each byte of input, which covers its link, its cores and its queue at once.

use crate::matching::Matcher;
use crate::task::Attempt;
use crate::{Scheduler, WorkerView};
use gleaner_core::units::MIB;
use gleaner_core::{Share, WorkerId};
use std::collections::BTreeSet;
use std::time::Duration;

/// Until it is measured: there and back at 100 Mbit/s.
const LINK_PACE_ASSUMED: f64 = 2.0 / 12e6;
const OWN_PACE_ASSUMED: f64 = 1.0 / 100e6;
/// Below this, the time says more of delays than of speed.
const MEASURED_BYTES_MIN: u64 = MIB;
/// Results are written in order, so a PC's must be back long before the job would end without it.
const SHARE_OF_TIME_LEFT: f64 = 0.25;

/// The coordinator's own worker, which can get to the task soon.
pub(crate) struct Home<'a> {
    pub id: WorkerId,
    pub view: &'a WorkerView,
    pace_max: f64,
}

impl Scheduler {
    /// This worker needs no network to reach the blocks.
    pub fn set_own_worker(&mut self, id: WorkerId) {
        if self.workers.own.replace(id).is_none() {
            self.attention.changed.extend(&self.running);
        }
    }

    /// Follows an attempt that has finished, or that another has outrun.
    pub(crate) fn measure_pace(&mut self, attempt: &Attempt) {
        let (job, task) = (&self.jobs[&attempt.ticket.job], attempt.ticket.task);
        if self.workers.own.is_none() || job.kind_of(task).needs.runs_programs {
            return;
        }
        let bytes = job.input_bytes(task);
        if bytes >= MEASURED_BYTES_MIN {
            let pace = (self.now.uptime - attempt.started).as_secs_f64() / bytes as f64;
            self.workers
                .update(attempt.worker, |it| it.pace = Some(it.pace.map_or(pace, |old| (3.0 * old + pace) / 4.0)));
        }
    }
}

impl<'a> Matcher<'a> {
    /// `None` if the task may go anywhere, since it runs a program or might wait long for the own cores.
    pub fn home(&self, reserved: &BTreeSet<WorkerId>) -> Option<Home<'a>> {
        let id = self.workers.own.filter(|id| !self.needs().runs_programs && self.may_run(*id))?;
        let view = self.workers.get(id).filter(|view| self.is_able(view))?;
        let has_room = |share: Share| view.can_start(share) && !reserved.contains(&id);
        if view.programs_leased > 0 && !has_room(self.share(&view.capacity)) {
            return None;
        }
        let rounds_left =
            self.job.tasks_left() as f64 / (f64::from(view.capacity.cores) + f64::from(view.capacity.prefetch));
        Some(Home { id, view, pace_max: SHARE_OF_TIME_LEFT * rounds_left * view.pace.unwrap_or(OWN_PACE_ASSUMED) })
    }
}

impl Home<'_> {
    pub fn yields_to(&self, id: WorkerId, worker: &WorkerView) -> bool {
        // The tasks that it already has share its link.
        let assumed = LINK_PACE_ASSUMED * (worker.leases() + 1) as f64;
        id == self.id || worker.pace.unwrap_or(assumed) <= self.pace_max
    }

    pub fn time_for(&self, bytes: u64) -> Duration {
        Duration::from_secs_f64(self.view.pace.unwrap_or(OWN_PACE_ASSUMED) * bytes as f64)
    }
}
