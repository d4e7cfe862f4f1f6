//! The grids as the steward knows them, and what each of their workers is allowed.

use super::Steward;
use crate::clock;
use crate::link::Contact;
use crate::roster::{GridName, STANDARD_SHARE};
use anyhow::Result;
use gleaner_net::Connection;
use gleaner_net::protocol::{Hindrance, Withheld};
use gleaner_policy::{Policy, Rules};
use gleaner_worker::{Activity, Allowance, Pace, Worker};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

pub const NO_CORES: &str = "this grid's policy allows this PC no cores at present";

/// The home comes first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum GridKey {
    Home,
    Further(String),
}

pub enum News {
    Added(GridName, Worker),
    Share(u16),
    /// With this PC's name there.
    Joined(Option<(GridName, String)>),
    Contact(Contact),
    Terms(Box<Policy>, Terms),
    /// The worker for its relay's own grid.
    Lending(Option<(Worker, Connection)>),
    Removed,
}

/// A grid's policy, and all of this PC's labels there.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub policy: String,
    pub labels: BTreeSet<String>,
}

pub struct Grid {
    pub name: GridName,
    pub own_name: Option<String>,
    pub share: u16,
    pub contact: Contact,
    pub policy: Policy,
    pub labels: BTreeSet<String>,
    pub own: Hand,
    relays: Option<(Hand, Connection)>,
    /// As of the last look.
    pub cores: u16,
    pub watchful_until: Duration,
    pub logged: String,
}

/// A worker, and what it was doing at the last look.
pub struct Hand {
    pub worker: Worker,
    pub activity: Activity,
}

impl Terms {
    pub fn parse(&self) -> Result<Policy> {
        Policy::parse("the grid's policy", &self.policy)
    }
}

impl Grid {
    pub fn new(name: GridName, worker: Worker) -> Self {
        Self {
            name,
            own_name: None,
            share: STANDARD_SHARE,
            contact: Contact::None("connecting".into(), false),
            policy: Policy::default(),
            labels: BTreeSet::new(),
            own: Hand { worker, activity: Activity::default() },
            relays: None,
            cores: 0,
            watchful_until: Duration::ZERO,
            logged: String::new(),
        }
    }

    pub fn activities(&self) -> impl Iterator<Item = &Activity> {
        [&self.own].into_iter().chain(self.relays.iter().map(|(hand, _)| hand)).map(|hand| &hand.activity)
    }

    /// Returns whether it has tasks, and how many have ended since the last look.
    pub fn look(&mut self) -> (bool, u64) {
        let mut tasks_done = 0;
        for hand in [&mut self.own].into_iter().chain(self.relays.iter_mut().map(|(hand, _)| hand)) {
            let earlier = std::mem::replace(&mut hand.activity, hand.worker.activity());
            tasks_done += hand.activity.tasks_done - earlier.tasks_done;
        }
        let is_in_contact = matches!(self.contact, Contact::Made { .. });
        let has_tasks =
            self.activities().any(|activity| activity.is_computing || is_in_contact && !activity.jobs.is_empty());
        (has_tasks || tasks_done > 0, tasks_done)
    }

    /// Each with whether it has tasks.
    fn connections(&self) -> impl Iterator<Item = (&Connection, bool)> {
        let own =
            if let Contact::Made { connection, .. } = &self.contact { Some((&self.own, connection)) } else { None };
        let all = own.into_iter().chain(self.relays.iter().map(|(hand, connection)| (hand, connection)));
        all.map(|(hand, connection)| (connection, !hand.activity.jobs.is_empty()))
    }
}

impl Steward {
    pub(super) fn home(&self) -> &Grid {
        &self.grids[&GridKey::Home]
    }

    pub(super) fn hear(&mut self, key: GridKey, news: News) {
        if let News::Added(name, worker) = news {
            self.grids.insert(key, Grid::new(name, worker));
            // The home's rules hold for this one even while the home cannot be reached.
            let terms = self.ledger.home_terms.clone();
            return self.hear(GridKey::Home, News::Terms(terms.parse().unwrap_or_default().into(), terms));
        }
        let Some(grid) = self.grids.get_mut(&key) else { return };
        match news {
            News::Share(share) => grid.share = share,
            News::Joined(Some((name, own_name))) => (grid.name, grid.own_name) = (name, Some(own_name)),
            News::Joined(None) => grid.own_name = None,
            News::Contact(contact) => grid.contact = contact,
            News::Terms(policy, terms) => {
                (grid.policy, grid.labels) = (*policy, terms.labels.clone());
                if key == GridKey::Home {
                    self.ledger.keep_home_terms(terms);
                }
            }
            News::Lending(lending) => {
                let activity = grid.relays.take().map(|(hand, _)| hand.activity).unwrap_or_default();
                grid.relays = lending.map(|(worker, connection)| (Hand { worker, activity }, connection));
            }
            News::Added(..) | News::Removed => drop(self.grids.remove(&key)),
        }
    }

    /// `whole` is the PC's, by the home's `rules`. A further grid's policy can only narrow that, and only for itself.
    pub(super) fn allow_grids(&mut self, whole: &Allowance, rules: Rules) {
        let (time, cores_in_all, memory_in_all) = (clock::week_time(), self.cores_in_all(), self.memory_in_all());
        let connections_in_use =
            self.grids.values().flat_map(Grid::connections).filter(|(_, is_used)| *is_used).count();
        for (key, grid) in &mut self.grids {
            let own =
                if *key == GridKey::Home { rules } else { grid.policy.rules_at(time, &grid.labels, rules).and(rules) };
            let cores = own.cores.map_or(0, |cores| cores.of(cores_in_all.into())) as u16;
            let mut allowance = Allowance {
                cores,
                memory_bytes: own.memory.map_or(0, |memory| memory.of(memory_in_all)),
                cache_bytes: own.disk_bytes.unwrap_or(0),
                weight: grid.share,
                labels: grid.labels.clone(),
                ..whole.clone()
            };
            if cores < whole.cores {
                // A task's memory goes by its cores, so a few must not be given all of it.
                let by_cores = whole.memory_bytes / u64::from(whole.cores) * u64::from(cores);
                allowance.memory_bytes = allowance.memory_bytes.min(by_cores);
            }
            if cores == 0 && whole.cores > 0 {
                let withheld =
                    Withheld { cores: whole.cores, hindrance: Hindrance::Other, reason: Some(NO_CORES.into()) };
                (allowance.pace, allowance.withheld) = (Pace::HandBack, withheld);
            }
            grid.cores = cores;
            grid.own.worker.allow(allowance.clone());
            if let Some((hand, _)) = &grid.relays {
                let is_wanted = matches!(grid.contact, Contact::Made { is_drained: false, .. });
                let pace = allowance.pace.max(if is_wanted { Pace::Run } else { Pace::Finish });
                hand.worker.allow(Allowance { pace, ..allowance });
            }
            let [of_pc, of_grid] = [rules, own].map(|rules| rules.bytes_per_second.filter(|limit| *limit < u64::MAX));
            for (connection, is_used) in grid.connections() {
                let part = of_pc.map(|limit| limit / (connections_in_use as u64 + u64::from(!is_used)));
                connection.limit_bandwidth(part.into_iter().chain(of_grid).min());
            }
        }
    }
}
