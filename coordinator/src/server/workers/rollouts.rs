//! Which PCs are offered a release, and when. Time goes in, and no I/O is done.
//!
//! A release goes to one PC first. Ten times as many may have it once that stage has stood for its time.

use crate::server::members::Member;
use crate::server::storage::records::Table;
use gleaner_core::{MemberId, ReleaseKey, ReleaseName};
use gleaner_net::upkeep::Update;
use gleaner_policy::Updates;
use gleaner_scheduler::Change;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

const STAGE_GROWTH: u32 = 10;
/// A PC that has left with an offer is probably trying it, so its place is kept for this long beyond its trial.
const ABSENCE_MAX: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Rollouts {
    all: BTreeMap<ReleaseName, Rollout>,
    pub unsaved: Vec<Change>,
    /// Since the history last looked.
    pub has_news: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Rollout {
    pub signer: ReleaseKey,
    pub stage_time: Duration,
    pub trial_time: Duration,
    pub pcs_allowed: u32,
    pub halted: Option<String>,
    #[serde(skip)]
    updated: HashSet<MemberId>,
    /// With the time at which each went away, if it has.
    #[serde(skip)]
    offered: HashMap<MemberId, Option<Duration>>,
    /// When the first PC of this stage was seen running it.
    #[serde(skip)]
    proven_at: Option<Duration>,
}

impl Rollout {
    pub fn new(signer: ReleaseKey, stage_time: Duration, trial_time: Duration) -> Self {
        let (updated, offered) = Default::default();
        Self { signer, stage_time, trial_time, pcs_allowed: 1, halted: None, updated, offered, proven_at: None }
    }

    pub fn updating(&self) -> impl ExactSizeIterator<Item = MemberId> {
        self.offered.keys().copied()
    }

    /// `None` unless the present stage is full and has been proven.
    pub fn until_next_stage(&self, now: Duration) -> Option<Duration> {
        let proven_at = self.proven_at.filter(|_| self.updated.len() >= self.pcs_allowed as usize)?;
        Some(self.stage_time.saturating_sub(now.saturating_sub(proven_at)))
    }

    fn has_place_for(&self, member: MemberId) -> bool {
        self.offered.contains_key(&member) || self.updated.len() + self.offered.len() < self.pcs_allowed as usize
    }
}

impl Rollouts {
    pub fn load<'a>(stored: Vec<(ReleaseName, Rollout)>, members: impl Iterator<Item = &'a Member>) -> Self {
        let mut rollouts = Self { all: stored.into_iter().collect(), ..Self::default() };
        for member in members.filter(|member| member.is_approved()) {
            member.release.iter().for_each(|release| rollouts.note_running(member.id, release));
        }
        rollouts
    }

    pub fn all(&self) -> &BTreeMap<ReleaseName, Rollout> {
        &self.all
    }

    pub fn add(&mut self, name: ReleaseName, rollout: Rollout) {
        self.unsaved.push(Table::Releases.put(&name, &rollout));
        self.all.insert(name, rollout);
        self.has_news = true;
    }

    pub fn change(&mut self, name: &ReleaseName, change: impl FnOnce(&mut Rollout)) {
        if let Some(mut rollout) = self.all.remove(name) {
            change(&mut rollout);
            self.add(name.clone(), rollout);
        }
    }

    pub fn remove(&mut self, name: &ReleaseName) {
        self.unsaved.push(Table::Releases.delete(name));
        self.all.remove(name);
        self.has_news = true;
    }

    /// Only the first cause is kept.
    pub fn halt(&mut self, name: &ReleaseName, cause: String) {
        self.change(name, |rollout| {
            rollout.halted.get_or_insert(cause);
            (rollout.offered, rollout.proven_at) = (HashMap::new(), None);
        });
    }

    pub fn note_running(&mut self, member: MemberId, running: &ReleaseName) {
        for (name, rollout) in &mut self.all {
            if name == running {
                rollout.offered.remove(&member);
                rollout.updated.insert(member);
            } else if name.is_newer_than(running) {
                rollout.updated.remove(&member);
            }
        }
    }

    pub fn note_leaving(&mut self, member: MemberId, now: Duration) {
        self.all.values_mut().filter_map(|rollout| rollout.offered.get_mut(&member)).for_each(|left| *left = Some(now));
    }

    /// The newest release that the PC may have and would accept, if its present stage has a place.
    pub fn offer(
        &mut self,
        member: MemberId,
        running: &ReleaseName,
        key: Option<ReleaseKey>,
        limit: &Updates,
    ) -> Option<Update> {
        let is_wanted = |name: &ReleaseName, rollout: &Rollout| {
            let is_allowed = Updates::UpTo(name.version().clone()) <= *limit;
            name.is_newer_than(running) && is_allowed && key == Some(rollout.signer) && rollout.halted.is_none()
        };
        let mut update = None;
        for (name, rollout) in self.all.iter_mut().rev() {
            if update.is_none() && is_wanted(name, rollout) && rollout.has_place_for(member) {
                self.has_news |= rollout.offered.insert(member, None).is_none();
                update = Some(Update { release: name.clone(), trial_time: rollout.trial_time });
            } else {
                self.has_news |= rollout.offered.remove(&member).is_some();
            }
        }
        update
    }

    /// Returns whether any place has become free.
    pub fn advance(&mut self, now: Duration) -> bool {
        let mut has_freed = false;
        for (name, rollout) in self.all.iter_mut().filter(|(_, rollout)| rollout.halted.is_none()) {
            let (offers, absence_max) = (rollout.offered.len(), rollout.trial_time.saturating_add(ABSENCE_MAX));
            rollout.offered.retain(|_, left| left.is_none_or(|left| now.saturating_sub(left) < absence_max));
            has_freed |= rollout.offered.len() < offers;
            let is_proven = rollout.updated.len() > (rollout.pcs_allowed / STAGE_GROWTH) as usize;
            rollout.proven_at = is_proven.then(|| rollout.proven_at.unwrap_or(now));
            if rollout.proven_at.take_if(|proven| now - *proven >= rollout.stage_time).is_some() {
                rollout.pcs_allowed = rollout.pcs_allowed.saturating_mul(STAGE_GROWTH);
                self.unsaved.push(Table::Releases.put(name, rollout));
                has_freed = true;
            }
        }
        self.has_news |= has_freed;
        has_freed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::members::{Applicant, Members};

    const KEY: ReleaseKey = ReleaseKey([1; 32]);
    const HOUR: Duration = Duration::from_hours(1);

    fn release(minor: u8) -> ReleaseName {
        ReleaseName::new(&format!("1.{minor}.0"), "linux-x86_64").unwrap()
    }

    fn published(minors: &[u8]) -> Rollouts {
        let mut rollouts = Rollouts::default();
        minors.iter().for_each(|minor| rollouts.add(release(*minor), Rollout::new(KEY, HOUR, Duration::from_mins(2))));
        rollouts
    }

    fn offered(rollouts: &mut Rollouts, pcs: std::ops::Range<u64>) -> Vec<MemberId> {
        pcs.map(MemberId).filter(|pc| rollouts.offer(*pc, &release(0), Some(KEY), &Updates::Any).is_some()).collect()
    }

    #[test]
    fn each_stage_waits_for_the_last_to_stand_for_its_time() {
        let (mut rollouts, mut updated, mut now) = (published(&[1]), 0, Duration::ZERO);
        for wanted in [1, 10, 100, 200] {
            let pcs = offered(&mut rollouts, updated..200);
            updated += pcs.len() as u64;
            assert_eq!(updated, wanted);
            now += 9 * HOUR;
            assert!(!rollouts.advance(now), "none of this stage has come back yet");
            pcs.into_iter().for_each(|pc| rollouts.note_running(pc, &release(1)));
            assert!(!rollouts.advance(now) && !rollouts.advance(now + HOUR / 2));
            assert_eq!(offered(&mut rollouts, updated..200), []);
            now += HOUR;
            assert!(rollouts.advance(now));
        }
    }

    #[test]
    fn after_a_restart_only_approved_pcs_prove_a_stage() {
        for (unapproved, revoked, proves) in [(None, false, true), (Some("?"), false, false), (None, true, false)] {
            let applicant =
                Applicant { certificate: vec![1], wanted_name: "pc".into(), origin: "".into(), now_unix_ms: 0 };
            let mut members = Members::default();
            members.apply(applicant).unwrap();
            let (unapproved, release_run) = (unapproved.map(String::from), Some(release(1)));
            let member = Member { unapproved, revoked, release: release_run, ..members.named("pc").unwrap() };
            let mut rollouts =
                Rollouts::load(vec![(release(1), Rollout::new(KEY, Duration::ZERO, HOUR))], [&member].into_iter());
            assert_eq!(rollouts.advance(HOUR), proves);
        }
    }

    #[test]
    fn a_pc_that_goes_away_keeps_its_place_only_for_a_while() {
        let mut rollouts = published(&[1]);
        assert_eq!(offered(&mut rollouts, 0..5), [MemberId(0)]);
        rollouts.note_leaving(MemberId(0), HOUR);
        assert!(!rollouts.advance(HOUR + Duration::from_mins(3)) && offered(&mut rollouts, 1..5).is_empty());
        assert!(rollouts.advance(2 * HOUR));
        assert_eq!(offered(&mut rollouts, 1..5), [MemberId(1)]);
    }

    #[test]
    fn a_pc_gets_the_newest_that_is_newer_trusted_unpinned_and_not_halted() {
        let mut rollouts = published(&[1, 2, 3]);
        rollouts.halt(&release(3), "it failed".into());
        let mut offer =
            |running, key, limit| rollouts.offer(MemberId(1), &release(running), key, &limit).map(|it| it.release);
        assert_eq!(offer(0, Some(KEY), Updates::Any), Some(release(2)));
        assert_eq!(offer(0, Some(KEY), Updates::UpTo(release(1).version().clone())), Some(release(1)));
        assert_eq!(offer(0, Some(KEY), Updates::Off), None);
        assert_eq!(offer(2, Some(KEY), Updates::Any), None);
        assert_eq!((offer(0, None, Updates::Any), offer(0, Some(ReleaseKey([2; 32])), Updates::Any)), (None, None));
    }
}
