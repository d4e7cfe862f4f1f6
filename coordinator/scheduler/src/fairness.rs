//! Fair share: whoever is using the fewest cores goes next, and between equals, whoever has used the least.

use crate::job::Job;
use gleaner_core::MemberId;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Accounts {
    /// Only users with a running job have an account.
    active: BTreeMap<MemberId, Account>,
    /// What has been computed and not yet taken. It outlives the accounts.
    core_times: BTreeMap<MemberId, Duration>,
}

#[derive(Default)]
struct Account {
    jobs: u64,
    cores: u64,
    used: Duration,
    last_served: u64,
}

impl Accounts {
    /// A newcomer starts level with the others, so that neither they nor it can be shut out for long.
    pub fn job_started(&mut self, user: MemberId) {
        let used = self.active.values().map(|account| account.used).min().unwrap_or_default();
        self.active.entry(user).or_insert(Account { used, ..Account::default() }).jobs += 1;
    }

    pub fn job_ended(&mut self, user: MemberId) {
        self.account(user).jobs -= 1;
        self.active.retain(|_, account| account.jobs > 0);
    }

    pub fn attempt_started(&mut self, user: MemberId, cores: u16, lease_number: u64) {
        self.account(user).last_served = lease_number;
        self.account(user).cores += u64::from(cores);
    }

    pub fn attempt_ended(&mut self, user: MemberId, cores: u16) {
        self.account(user).cores -= u64::from(cores);
    }

    pub fn charge(&mut self, user: MemberId, cores: u16, time: Duration) {
        self.account(user).used += time * cores.into();
    }

    /// Unlike a charge, it leaves out transfers and waiting.
    pub fn note_computed(&mut self, user: MemberId, core_time: Duration) {
        *self.core_times.entry(user).or_default() += core_time;
    }

    pub fn take_core_times(&mut self) -> BTreeMap<MemberId, Duration> {
        std::mem::take(&mut self.core_times)
    }

    /// The lowest goes first. Priority counts only among one user's jobs, or everyone would ask for the highest.
    pub fn rank(&self, job: &Job) -> impl Ord + use<> {
        let (user, priority) = (job.definition.submitter, job.definition.rules.priority);
        let Account { cores, used, last_served, .. } = self.active[&user];
        (cores, used, last_served, user, Reverse(priority), job.last_served)
    }

    fn account(&mut self, user: MemberId) -> &mut Account {
        self.active.get_mut(&user).expect("a running job's user has an account")
    }
}
