//! One user's jobs that want a worker. Those that ask the same of one stand in a line, of which only the front is tried.

use gleaner_core::JobId;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How many jobs of one demand are tried in vain, and so hold a worker back, before the rest are passed over.
pub(crate) const FRONT_JOBS: usize = 8;

/// A digest of all that decides whether a worker suits a job. If none suits one job, none suits another of its demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Demand {
    pub digest: u64,
    /// Whether a task might be taken though no worker has a free core: by a busy one, or by a relay.
    pub can_queue: bool,
}

/// The lowest goes first. Priority counts only among one user's jobs, or everyone would ask for the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub priority: Reverse<i32>,
    pub last_served: u64,
    pub job: JobId,
    pub demand: Demand,
}

#[derive(Default)]
pub(crate) struct Lines {
    by_demand: BTreeMap<Demand, BTreeSet<Place>>,
    /// The first [`FRONT_JOBS`] of each line.
    pub fronts: BTreeSet<Place>,
}

impl Lines {
    pub fn insert(&mut self, place: Place) {
        let line = self.by_demand.entry(place.demand).or_default();
        line.insert(place);
        self.fronts.insert(place);
        if let Some(displaced) = line.iter().nth(FRONT_JOBS) {
            self.fronts.remove(&place.max(*displaced));
        }
    }

    pub fn remove(&mut self, place: Place) {
        let line = self.by_demand.get_mut(&place.demand).expect("a place is in a line");
        line.remove(&place);
        if self.fronts.remove(&place) {
            self.fronts.extend(line.iter().nth(FRONT_JOBS - 1));
        }
        if line.is_empty() {
            self.by_demand.remove(&place.demand);
        }
    }
}
