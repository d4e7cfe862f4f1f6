//! The attempts that a worker holds.

use crate::{Allowance, Pace};
use gleaner_core::{JobId, Share, Ticket, WorkerId};
use gleaner_net::protocol::JobTitle;
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;
use tokio::task::JoinHandle;

#[derive(Default)]
pub struct Holdings {
    pub attempts: HashMap<Ticket, Held>,
    pub titles: HashMap<JobId, JobTitle>,
    /// How many have run to their end.
    pub tasks_done: u64,
}

pub struct Held {
    pub worker: WorkerId,
    pub share: Share,
    pub phase: Phase,
    pub task: JoinHandle<()>,
}

/// From the most to the least that giving it up would waste.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Delivering,
    Running(Instant),
    Waiting,
}

/// What a worker is doing.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// How many tasks of each job it holds.
    pub jobs: Vec<(JobTitle, u32)>,
    /// Without a coordinator, the others can only wait.
    pub is_computing: bool,
    /// Its coordinator has tasks for cores that go to another for now.
    pub awaits_turn: bool,
    pub tasks_done: u64,
}

impl Holdings {
    /// Removes those that have not started, and those of the rest for which there is no longer room.
    pub fn shed(&mut self, allowance: &Allowance) -> Vec<(Ticket, Held)> {
        let mut attempts: Vec<_> = self.attempts.drain().collect();
        attempts.sort_by_key(|(_, held)| held.phase);
        let mut room = (allowance.pace != Pace::HandBack).then_some((allowance.cores, allowance.memory_bytes));
        let is_kept = |(_, held): &mut (Ticket, Held)| match held.phase {
            Phase::Delivering => true,
            Phase::Running(_) => {
                let take = |(cores, bytes): (u16, u64)| {
                    Some((cores.checked_sub(held.share.cores)?, bytes.checked_sub(held.share.memory_bytes)?))
                };
                room.and_then(take).inspect(|left| room = Some(*left)).is_some()
            }
            Phase::Waiting => false,
        };
        self.attempts.extend(attempts.extract_if(.., is_kept));
        attempts
    }

    pub fn activity(&self, awaits_turn: bool) -> Activity {
        let mut counts: BTreeMap<JobId, u32> = BTreeMap::new();
        for (ticket, held) in &self.attempts {
            *counts.entry(ticket.job).or_default() += u32::from(matches!(held.phase, Phase::Running(_)));
        }
        // One that is being fetched or delivered is in hand too, but those queued behind others would mislead.
        let titled = |(job, count): (JobId, u32)| (self.titles.get(&job).cloned().unwrap_or_default(), count.max(1));
        let is_computing = counts.values().any(|count| *count > 0);
        Activity {
            jobs: counts.into_iter().map(titled).collect(),
            is_computing,
            awaits_turn,
            tasks_done: self.tasks_done,
        }
    }
}
