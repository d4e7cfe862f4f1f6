//! Fair share: whoever is using the fewest cores goes next, and between equals, whoever has used the least.

use crate::lines::{Lines, Place};
use gleaner_core::MemberId;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Accounts {
    /// Only users with a running job have an account.
    active: BTreeMap<MemberId, Account>,
    /// Those with a job that wants a worker, in the order of their turns.
    waiting: BTreeSet<(Rank, MemberId)>,
    /// Of those jobs, how many might queue a task on a busy worker.
    pub jobs_that_can_queue: usize,
    /// What has been computed and not yet taken. It outlives the accounts.
    core_times: BTreeMap<MemberId, Duration>,
}

#[derive(Default)]
struct Account {
    jobs: u64,
    rank: Rank,
    lines: Lines,
}

/// The lowest goes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    cores: u64,
    used: Duration,
    last_served: u64,
}

/// A job's position among all that want a worker. A lease moves its job, and its user's others, only further back.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    user: (Rank, MemberId),
    pub place: Place,
}

impl Accounts {
    /// A newcomer starts level with the others, so that neither they nor it can be shut out for long.
    pub fn job_started(&mut self, user: MemberId) {
        if !self.active.contains_key(&user) {
            let used = self.active.values().map(|account| account.rank.used).min().unwrap_or_default();
            self.active.insert(user, Account { rank: Rank { used, ..Rank::default() }, ..Account::default() });
        }
        self.update(user, |account| account.jobs += 1);
    }

    /// It must have left its line.
    pub fn job_ended(&mut self, user: MemberId) {
        self.update(user, |account| account.jobs -= 1);
        if self.active[&user].jobs == 0 {
            self.active.remove(&user);
        }
    }

    pub fn attempt_started(&mut self, user: MemberId, cores: u16, lease_number: u64) {
        self.update(user, |Account { rank, .. }| {
            (rank.cores, rank.last_served) = (rank.cores + u64::from(cores), lease_number)
        });
    }

    pub fn attempt_ended(&mut self, user: MemberId, cores: u16) {
        self.update(user, |account| account.rank.cores -= u64::from(cores));
    }

    pub fn charge(&mut self, user: MemberId, cores: u16, time: Duration) {
        self.update(user, |account| account.rank.used += time * cores.into());
    }

    /// Unlike a charge, it leaves out transfers and waiting.
    pub fn note_computed(&mut self, user: MemberId, core_time: Duration) {
        *self.core_times.entry(user).or_default() += core_time;
    }

    pub fn take_core_times(&mut self) -> BTreeMap<MemberId, Duration> {
        std::mem::take(&mut self.core_times)
    }

    /// A job that wants no worker has no place.
    pub fn move_job(&mut self, user: MemberId, from: Option<Place>, to: Option<Place>) {
        if from == to {
            return;
        }
        let can_queue = |place: Option<Place>| usize::from(place.is_some_and(|place| place.demand.can_queue));
        self.jobs_that_can_queue = self.jobs_that_can_queue + can_queue(to) - can_queue(from);
        self.update(user, |account| {
            // In this order, so that a line of one job is not freed and made again.
            to.into_iter().for_each(|place| account.lines.insert(place));
            from.into_iter().for_each(|place| account.lines.remove(place));
        });
    }

    /// The jobs at the front of their lines, from `first` on.
    pub fn turns(&self, first: Option<Turn>) -> impl Iterator<Item = Turn> {
        fn from<T>(start: Option<T>) -> (Bound<T>, Bound<T>) {
            (start.map_or(Bound::Unbounded, Bound::Included), Bound::Unbounded)
        }
        self.waiting.range(from(first.map(|turn| turn.user))).flat_map(move |&user| {
            let start = first.filter(|turn| turn.user == user).map(|turn| turn.place);
            self.active[&user.1].lines.fronts.range(from(start)).map(move |&place| Turn { user, place })
        })
    }

    fn update(&mut self, user: MemberId, change: impl FnOnce(&mut Account)) {
        let account = self.active.get_mut(&user).expect("a running job's user has an account");
        let entry = |account: &Account| (!account.lines.fronts.is_empty()).then_some((account.rank, user));
        let before = entry(account);
        change(account);
        if entry(account) != before {
            self.waiting.extend(entry(account));
            before.inspect(|before| _ = self.waiting.remove(before));
        }
    }
}
