//! Whose turn it is. Only the time in which somebody has to wait counts, so an idle grid saves nothing up.

use super::amounts::{less, times_fitting};
use super::member::Member;
use super::{MemberId, Shortage};
use gleaner_core::Share;
use std::collections::BTreeMap;
use std::time::Duration;

/// A lead or a lag ends after this long without a contest.
const MEMORY_TIME: Duration = Duration::from_mins(1);
const HORIZON_MIN: Duration = Duration::from_secs(1);

type Members = BTreeMap<MemberId, Member>;

#[derive(Default)]
pub struct Account {
    /// The core-seconds that it has had beyond its due.
    lead: f64,
    uncontested_for: Duration,
    usual_task_time: Option<Duration>,
}

impl Account {
    pub fn note_task(&mut self, time: Duration) {
        self.usual_task_time = Some(self.usual_task_time.map_or(time, |usual| (3 * usual + time) / 4));
    }
}

pub fn charge(members: &mut Members, elapsed: Duration) {
    let is_short = |member: &Member| matches!(member.shortage, Some((Shortage::OfPc, _)));
    let mut rivals = Vec::new();
    if members.values().any(is_short) {
        let active = members.iter().filter(|(_, member)| member.is_active());
        rivals.extend(active.map(|(id, it)| Rival {
            id: *id,
            cores: it.held().cores.into(),
            weight: weight(members, it),
        }));
        // One that is content with less than its due is owed nothing.
        let per_weight = cores_per_weight(&rivals);
        rivals.retain(|rival| is_short(&members[&rival.id]) || rival.cores >= per_weight * rival.weight);
    }
    let per_weight = cores_per_weight(&rivals);
    for (id, Member { account, .. }) in members {
        match rivals.iter().find(|rival| rival.id == *id).filter(|_| rivals.len() > 1) {
            Some(rival) => {
                account.lead += (rival.cores - per_weight * rival.weight) * elapsed.as_secs_f64();
                account.uncontested_for = Duration::ZERO;
            }
            None if account.uncontested_for + elapsed >= MEMORY_TIME => account.lead = 0.0,
            None => account.uncontested_for += elapsed,
        }
    }
}

pub fn first(members: &Members, is_candidate: impl Fn(MemberId) -> bool) -> Option<(MemberId, Share)> {
    let ranked = members.iter().filter(|(id, _)| is_candidate(**id)).filter_map(|(id, member)| {
        let share = member.next()?;
        Some(((standing(members, member, member.held().cores, share), member.waiting_since()), (*id, share)))
    });
    ranked.reduce(|best, next| if next.0 < best.0 { next } else { best }).map(|(_, first)| first)
}

/// Whether one that waits would stay ahead of another until that has made room for it. If not, whatever is held back
/// for it only stands idle.
pub fn stays_ahead(members: &Members, total: Share, waiting: (MemberId, Share), other: (MemberId, Share)) -> bool {
    let ((waiter, wanted), (other, share)) = ((&members[&waiting.0], waiting.1), (&members[&other.0], other.1));
    let tasks_beside = times_fitting(share, less(less(total, waiter.held()), wanted));
    let cores_beside = tasks_beside.saturating_mul(share.cores.into()).min(other.held().cores.into()) as u16;
    standing(members, waiter, waiter.held().cores, wanted) <= standing(members, other, cores_beside, share)
}

/// Its lead a task's length from now, so that several cores are divided at any moment and not only in the long run.
fn standing(members: &Members, member: &Member, cores_held: u16, next: Share) -> f64 {
    let times = members.values().filter(|member| member.is_active()).filter_map(|it| it.account.usual_task_time);
    let horizon = times.fold(HORIZON_MIN, Ord::max).as_secs_f64();
    (member.account.lead + horizon * (f64::from(cores_held) + f64::from(next.cores) / 2.0)) / weight(members, member)
}

struct Rival {
    id: MemberId,
    cores: f64,
    weight: f64,
}

fn cores_per_weight(rivals: &[Rival]) -> f64 {
    rivals.iter().map(|rival| rival.cores).sum::<f64>() / rivals.iter().map(|rival| rival.weight).sum::<f64>()
}

/// Of a member that is active.
fn weight(members: &Members, member: &Member) -> f64 {
    let sharers = members.values().filter(|other| other.terms.grid == member.terms.grid && other.is_active());
    f64::from(member.terms.weight.max(1)) / sharers.count() as f64
}
