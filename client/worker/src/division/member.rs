//! One worker's running tasks, and its queue for the PC.

use super::amounts::{fits, less, plus};
use super::fairness::Account;
use super::{ANSWER_TIME, CLAIM_TIME, PARKING_TIME, Shortage, TurnId};
use gleaner_core::Share;
use std::collections::VecDeque;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// The members of one grid divide its weight, and stay within its limit together.
    pub grid: u64,
    pub weight: u16,
    pub limit: Share,
}

#[derive(Default)]
pub struct Member {
    pub terms: Terms,
    /// Without its coordinator, only a task that has its inputs can use a core.
    pub is_connected: bool,
    pub(super) account: Account,
    pub(super) running: VecDeque<Running>,
    pub(super) shortage: Option<(Shortage, Duration)>,
    /// By stage, and then by age.
    queue: VecDeque<Entry>,
    /// So many at the front of the queue have room kept for them.
    kept: usize,
    used: Share,
    cores_elsewhere: u16,
}

#[derive(Clone, Copy)]
pub(super) struct Running {
    pub turn: TurnId,
    pub share: Share,
    pub since: Duration,
}

#[derive(Clone, Copy)]
struct Entry {
    stage: Stage,
    share: Share,
    since: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Ready(TurnId),
    Fetching(TurnId),
    /// A claim whose cores have been on offer since then.
    Asked(Duration),
    Claim,
}

impl Member {
    pub fn ready(&mut self, turn: TurnId) {
        if let Some(entry) = self.take(|stage| stage == Stage::Fetching(turn)) {
            self.insert(Entry { stage: Stage::Ready(turn), ..entry });
        }
    }

    pub fn cores_elsewhere(&self) -> u16 {
        self.cores_elsewhere
    }

    pub(super) fn set_terms(&mut self, terms: Terms) {
        self.terms = terms;
        self.queue.retain(|entry| entry.stage.turn().is_some() || fits(entry.share, terms.limit));
    }

    pub(super) fn lease(&mut self, turn: TurnId, share: Share, now: Duration) {
        if let Some(Stage::Asked(_)) = self.first_claims_stage() {
            self.queue.remove(self.first_claim());
        }
        self.insert(Entry { stage: Stage::Fetching(turn), share, since: now });
    }

    /// Returns its share, if it was running.
    pub(super) fn end(&mut self, turn: TurnId, now: Duration) -> Option<Share> {
        let Some(place) = self.running.iter().position(|task| task.turn == turn) else {
            return self.take(|stage| stage.turn() == Some(turn)).and(None);
        };
        let Running { share, since, .. } = self.running.remove(place)?;
        self.used = less(self.used, share);
        self.account.note_task(now - since);
        Some(share)
    }

    pub(super) fn claim(&mut self, share: Share, now: Duration) {
        if self.queue.len() - self.first_claim() < self.terms.limit.cores.into() && fits(share, self.terms.limit) {
            self.queue.push_back(Entry { stage: Stage::Claim, share, since: now });
        }
    }

    pub(super) fn is_active(&self) -> bool {
        !self.running.is_empty() || !self.queue.is_empty()
    }

    pub(super) fn held(&self) -> Share {
        self.queue.iter().take(self.kept).map(|entry| entry.share).fold(self.used, plus)
    }

    pub(super) fn cores_kept(&self) -> u16 {
        self.held().cores - self.used.cores
    }

    pub(super) fn release(&mut self) {
        self.kept = 0;
    }

    /// The first that has no room, unless it only waits behind this member's own.
    pub(super) fn next(&self) -> Option<Share> {
        let entry = self.queue.get(self.kept)?;
        let is_able = self.is_connected || matches!(entry.stage, Stage::Ready(_));
        (is_able && fits(entry.share, less(self.terms.limit, self.held()))).then_some(entry.share)
    }

    pub(super) fn waiting_since(&self) -> Option<Duration> {
        self.queue.get(self.kept).map(|entry| entry.since)
    }

    pub(super) fn give(&mut self, now: Duration) -> Stage {
        let Entry { stage, share, .. } = self.queue[self.kept];
        if let Stage::Ready(turn) = stage {
            self.queue.remove(self.kept);
            self.running.push_back(Running { turn, share, since: now });
            self.used = plus(self.used, share);
        } else {
            self.kept += 1;
        }
        stage
    }

    pub(super) fn note_shortage(&mut self, shortage: Option<Shortage>, now: Duration) {
        self.shortage = shortage.map(|shortage| (shortage, self.shortage.map_or(now, |(_, since)| since)));
    }

    /// A coordinator that lets one claim lapse has no work for those behind it either.
    pub(super) fn drop_claims(&mut self, now: Duration, drops_all: bool) {
        let has_lapsed = |stage| matches!(stage, Stage::Asked(at) if now >= at + ANSWER_TIME);
        if drops_all || !self.is_connected {
            self.queue.truncate(self.first_claim());
        } else if self.first_claims_stage().is_some_and(has_lapsed) {
            self.queue.retain(|entry| entry.stage != Stage::Claim && !has_lapsed(entry.stage));
        }
    }

    /// Puts claims in the place of the leases that have waited too long.
    pub(super) fn turn_away(&mut self, now: Duration, moved_at: Duration) -> Vec<TurnId> {
        let overdue = self.parked(moved_at).filter(|(_, due)| *due <= now).map(|(turn, _)| turn);
        let overdue: Vec<TurnId> = overdue.collect();
        for &turn in &overdue {
            let entry = self.take(|stage| stage.turn() == Some(turn)).expect("just listed");
            self.claim(entry.share, now);
        }
        overdue
    }

    /// Offers the cores of the claims that have room, and of one that is due to be confirmed.
    pub(super) fn ask(&mut self, now: Duration, asks_all: bool, has_idle_cores: bool) {
        let is_doubted = self.confirmation_due(has_idle_cores).is_some_and(|due| due <= now);
        let end = if asks_all { self.queue.len() } else { self.kept + usize::from(is_doubted) };
        for place in self.first_claim()..end {
            if self.queue[place].stage == Stage::Claim {
                self.queue[place].stage = Stage::Asked(now);
            }
        }
    }

    pub(super) fn changed_offer(&mut self) -> Option<u16> {
        let cores = match self.queue.back().map(|entry| entry.stage) {
            Some(Stage::Claim) => {
                let in_hand = self.queue.iter().filter(|entry| entry.stage != Stage::Claim);
                less(self.terms.limit, in_hand.map(|entry| entry.share).fold(self.used, plus)).cores
            }
            _ => 0,
        };
        (std::mem::replace(&mut self.cores_elsewhere, cores) != cores).then_some(cores)
    }

    pub(super) fn next_due(&self, moved_at: Duration, has_idle_cores: bool) -> Option<Duration> {
        let lapse = match self.first_claims_stage() {
            Some(Stage::Asked(at)) => Some(at + ANSWER_TIME),
            _ => None,
        };
        self.parked(moved_at).map(|(_, due)| due).chain(lapse).chain(self.confirmation_due(has_idle_cores)).min()
    }

    /// The leases that wait for another member, and when each goes back.
    fn parked(&self, moved_at: Duration) -> impl Iterator<Item = (TurnId, Duration)> {
        self.shortage.into_iter().flat_map(move |(_, short_since)| {
            let due = move |entry: &Entry| entry.since.max(short_since).min(moved_at) + PARKING_TIME;
            self.queue.iter().skip(self.kept).filter_map(move |entry| Some((entry.stage.turn()?, due(entry))))
        })
    }

    fn confirmation_due(&self, has_idle_cores: bool) -> Option<Duration> {
        let first = self.queue.get(self.kept).filter(|entry| entry.stage == Stage::Claim && has_idle_cores);
        first.map(|entry| entry.since + CLAIM_TIME)
    }

    fn first_claim(&self) -> usize {
        self.queue.partition_point(|entry| entry.stage.turn().is_some())
    }

    fn first_claims_stage(&self) -> Option<Stage> {
        self.queue.get(self.first_claim()).map(|entry| entry.stage)
    }

    fn insert(&mut self, entry: Entry) {
        let place = match entry.stage {
            Stage::Ready(_) => self.queue.partition_point(|other| matches!(other.stage, Stage::Ready(_))),
            _ => self.first_claim(),
        };
        self.queue.insert(place, entry);
    }

    fn take(&mut self, is_wanted: impl Fn(Stage) -> bool) -> Option<Entry> {
        self.queue.remove(self.queue.iter().position(|entry| is_wanted(entry.stage))?)
    }
}

impl Stage {
    fn turn(self) -> Option<TurnId> {
        match self {
            Self::Ready(turn) | Self::Fetching(turn) => Some(turn),
            Self::Asked(_) | Self::Claim => None,
        }
    }
}
