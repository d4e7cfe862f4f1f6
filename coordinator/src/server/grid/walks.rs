//! Going through all members or all jobs. The lock is let go between slices, so each may show a later moment.

use super::{Grid, State};
use crate::server::members::Member;
use gleaner_core::{JobId, MemberId};
use gleaner_scheduler::NewJob;

/// Each is about a millisecond's worth.
pub const MEMBERS_PER_LOCK_MAX: usize = 1000;
pub const JOBS_PER_LOCK_MAX: usize = 200;

impl Grid {
    pub fn find_members<T>(&self, mut view: impl FnMut(&State, &Member) -> Option<T>) -> Vec<T> {
        let (mut found, mut next) = (Vec::new(), Some(MemberId(0)));
        while let Some(first) = next {
            next = self.read_in_turn(|state| {
                let mut members = state.members.starting_at(first);
                found.extend(members.by_ref().take(MEMBERS_PER_LOCK_MAX).filter_map(|member| view(state, member)));
                members.next().map(|member| member.id)
            });
        }
        found
    }

    /// Newest first. It goes only as far as it is read.
    pub fn find_jobs<T>(
        &self,
        before: Option<JobId>,
        view: impl Fn(&State, JobId, &NewJob) -> Option<T>,
    ) -> impl Iterator<Item = T> {
        let mut end = before.unwrap_or(JobId(u64::MAX));
        let mut slice = move |state: &State| {
            let jobs = Vec::from_iter(state.scheduler.jobs_before(end).take(JOBS_PER_LOCK_MAX));
            end = jobs.last()?.0;
            Some(Vec::from_iter(jobs.into_iter().filter_map(|(id, job)| view(state, id, job))))
        };
        std::iter::from_fn(move || self.read_in_turn(&mut slice)).flatten()
    }
}
