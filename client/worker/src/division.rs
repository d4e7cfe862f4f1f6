//! Dividing one PC among the workers that serve different coordinators. It has no clock and does no I/O.
//!
//! A coordinator shows that it has work only by leasing it, so each is offered the whole PC. A lease that finds the PC
//! taken goes back, and leaves a claim in its place in the queue. The cores of a claim are not offered again until its
//! turn comes. They are then kept for a moment, for the lease that should follow.

mod amounts;
mod fairness;
mod member;
#[cfg(test)]
mod tests;

use amounts::{fits, less};
use gleaner_core::Share;
pub use member::Terms;
use member::{Member, Stage};
use std::collections::BTreeMap;
use std::time::Duration;

/// A lease waits this long at most behind another worker's, and not at all once the PC has been at the same tasks for
/// as long.
const PARKING_TIME: Duration = Duration::from_secs(2);
/// How long cores are kept for a claim.
const ANSWER_TIME: Duration = Duration::from_secs(1);
/// A claim for which cores stand idle has to be confirmed this often.
const CLAIM_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemberId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TurnId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Start(TurnId),
    HandBack(TurnId),
    /// With the cores that it must not offer.
    Offer(MemberId, u16),
}

#[derive(Default)]
pub struct Division {
    total: Share,
    is_frozen: bool,
    members: BTreeMap<MemberId, Member>,
    now: Duration,
    /// When a task last started or ended.
    moved_at: Duration,
    has_idle_cores: bool,
    verdicts: Vec<Verdict>,
}

impl Division {
    /// Comes before each event, as [`Self::settle`] comes after it.
    pub fn advance(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.now, now));
        if self.members.len() > 1 && !self.is_frozen {
            fairness::charge(&mut self.members, elapsed);
        }
    }

    pub fn set_total(&mut self, total: Share, is_frozen: bool) {
        (self.total, self.is_frozen) = (total, is_frozen);
        self.evict();
    }

    pub fn total(&self) -> Share {
        self.total
    }

    /// Adds the member if it is new.
    pub fn set_terms(&mut self, id: MemberId, terms: Terms) {
        self.members.entry(id).or_default().set_terms(terms);
        self.evict();
    }

    pub fn remove(&mut self, id: MemberId) {
        self.members.remove(&id);
    }

    pub fn member(&mut self, id: MemberId) -> &mut Member {
        self.members.get_mut(&id).expect("a member outlives its turns")
    }

    pub fn lease(&mut self, id: MemberId, turn: TurnId, share: Share) {
        let now = self.now;
        self.member(id).lease(turn, share, now);
    }

    /// Its task has ended, or will never start.
    pub fn end(&mut self, id: MemberId, turn: TurnId) {
        let (now, is_shared) = (self.now, self.members.len() > 1);
        if let Some(share) = self.member(id).end(turn, now) {
            self.moved_at = now;
            // Without this the others would get every second turn, whatever the shares.
            if is_shared {
                self.member(id).claim(share, now);
            }
        }
    }

    /// Whether any other member has tasks, or wants some.
    pub fn is_contested(&self, id: MemberId) -> bool {
        self.members.iter().any(|(other, member)| *other != id && member.is_active())
    }

    pub fn settle(&mut self) -> Vec<Verdict> {
        let now = self.now;
        self.members.values_mut().for_each(|member| member.drop_claims(now, self.is_frozen));
        self.deal();
        let is_contested = self.members.values().filter(|member| member.is_active()).count() > 1;
        for (&id, member) in &mut self.members {
            self.verdicts.extend(member.turn_away(now, self.moved_at).into_iter().map(Verdict::HandBack));
            member.ask(now, !is_contested, self.has_idle_cores);
            self.verdicts.extend(member.changed_offer().map(|cores| Verdict::Offer(id, cores)));
        }
        std::mem::take(&mut self.verdicts)
    }

    /// When to settle again if nothing happens.
    pub fn next_due(&self) -> Option<Duration> {
        self.members.values().filter_map(|member| member.next_due(self.moved_at, self.has_idle_cores)).min()
    }

    fn deal(&mut self) {
        let kept: Vec<(MemberId, u16)> = self.members.iter().map(|(id, member)| (*id, member.cores_kept())).collect();
        // Cores that are kept for a member stay its own, and go to whichever of its tasks is first ready.
        for (id, mut cores) in kept {
            self.member(id).release();
            while let Some(share) = self.members[&id].next().filter(|share| share.cores <= cores && !self.is_frozen)
                && self.rooms(id).into_iter().all(|room| fits(share, room))
            {
                cores -= share.cores;
                self.give(id);
            }
        }
        // One that must wait holds back what it needs from those after it, or small tasks would starve large ones.
        let mut waiting: Vec<(MemberId, Share, Shortage)> = Vec::new();
        while !self.is_frozen
            && let Some((id, share)) = fairness::first(&self.members, |id| waiting.iter().all(|other| other.0 != id))
        {
            let [mut of_pc, mut of_grid] = self.rooms(id);
            for &(other, wanted, shortage) in &waiting {
                let whole = if shortage == Shortage::OfPc { self.total } else { self.members[&other].terms.limit };
                if !fairness::stays_ahead(&self.members, whole, (other, wanted), (id, share)) {
                    continue;
                }
                if shortage == Shortage::OfPc {
                    of_pc = less(of_pc, wanted);
                }
                if self.members[&other].terms.grid == self.members[&id].terms.grid {
                    of_grid = less(of_grid, wanted);
                }
            }
            match (fits(share, of_pc), fits(share, of_grid)) {
                (true, true) => self.give(id),
                (true, false) => waiting.push((id, share, Shortage::OfGrid)),
                (false, _) => waiting.push((id, share, Shortage::OfPc)),
            }
        }
        for (id, member) in &mut self.members {
            member.note_shortage(waiting.iter().find(|other| other.0 == *id).map(|other| other.2), self.now);
        }
        self.has_idle_cores = self.members.values().map(|member| member.held().cores).sum::<u16>() < self.total.cores;
    }

    /// What is left of the PC, and of this member's grid's limit.
    fn rooms(&self, id: MemberId) -> [Share; 2] {
        let Terms { grid, limit, .. } = self.members[&id].terms;
        let of_grid = self.members.values().filter(|member| member.terms.grid == grid);
        [self.members.values().map(Member::held).fold(self.total, less), of_grid.map(Member::held).fold(limit, less)]
    }

    fn give(&mut self, id: MemberId) {
        let now = self.now;
        if let Stage::Ready(turn) = self.member(id).give(now) {
            self.moved_at = now;
            self.verdicts.push(Verdict::Start(turn));
        }
    }

    /// Where a limit has fallen, the oldest tasks stay.
    fn evict(&mut self) {
        let running = self.members.iter().flat_map(|(id, member)| member.running.iter().map(|task| (*id, *task)));
        let (mut running, mut of_pc, mut of_grids) = (Vec::from_iter(running), self.total, BTreeMap::new());
        running.sort_by_key(|(_, task)| task.since);
        for (id, task) in running {
            let Terms { grid, limit, .. } = self.members[&id].terms;
            let of_grid = of_grids.entry(grid).or_insert(limit);
            if fits(task.share, of_pc) && fits(task.share, *of_grid) {
                (of_pc, *of_grid) = (less(of_pc, task.share), less(*of_grid, task.share));
            } else {
                self.verdicts.push(Verdict::HandBack(task.turn));
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortage {
    OfPc,
    OfGrid,
}
