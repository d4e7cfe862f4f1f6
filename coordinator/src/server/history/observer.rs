//! Tells the history what has changed in the rest of the coordinator's state.

use super::{Observation, Queue};
use crate::server::grid::State;
use crate::server::grid::walks::MEMBERS_PER_LOCK_MAX;
use crate::server::workers::status::Sighting;
use gleaner_core::MemberId;
use gleaner_net::protocol::Role;
use gleaner_scheduler::Moment;

impl State {
    pub fn advance_history(&mut self, now: Moment) {
        let jobs = self.scheduler.running_jobs().map(|job| self.scheduler.tasks_running_and_waiting(job));
        self.history.advance(now, Queue::of(jobs));
        if std::mem::take(&mut self.sessions.has_news) | std::mem::take(&mut self.rollouts.has_news) {
            self.history.note_news();
        }
    }

    /// Looks only at workers that may have changed. Returns whether more of those are left.
    pub fn catch_up_history(&mut self) -> bool {
        let Self { history, scheduler, members, sessions, .. } = self;
        scheduler.take_core_times().into_iter().for_each(|(user, time)| history.credit(user, time));
        for _ in 0..MEMBERS_PER_LOCK_MAX {
            let changed_member = members.changed.pop_first().inspect(|_| history.note_news());
            let Some(id) = changed_member.or_else(|| scheduler.take_changed_worker().map(|it| MemberId(it.0))) else {
                return false;
            };
            if let Some(member) = members.starting_at(id).next().filter(|it| it.id == id && it.role == Role::Worker) {
                let Sighting { state, reason, cores, view, .. } = Sighting::of(member, scheduler, sessions);
                let (tasks_running, tasks_finished, core_time) = (view.leases(), view.tasks_finished, view.core_time);
                history.observe(id, Observation { state, cores, tasks_running, tasks_finished, core_time }, reason);
            }
        }
        true
    }
}
