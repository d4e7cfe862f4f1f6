//! The state space of a net.

mod enabling;
mod growth;
mod index;
mod limits;
mod markings;
mod packing;
mod search;

pub use enabling::Enabling;
pub use limits::{Limits, Stop};
pub use search::explore;

use crate::graph::{Components, Graph};
use markings::Markings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Fires only the transitions that do not depend on data. Whatever it finds can really happen.
    Certain,
    /// Fires every transition, and counts `MANY` tokens where data or repetition decides the number. Every real run
    /// follows a path in it, so whatever it lacks cannot happen. This is Karp and Miller's coverability graph.
    Possible,
}

/// States are numbered breadth first, so the first one with some property is one of the nearest.
pub struct Space {
    pub markings: Markings,
    pub graph: Graph,
    /// How each state was first reached.
    arrivals: Vec<Firing>,
    /// Each edge's transition, kept only in [`Mode::Possible`].
    pub labels: Vec<u32>,
    /// The states in which nothing is enabled, even if every guard holds.
    pub dead_states: Vec<u32>,
    /// For each place.
    pub most_tokens: Vec<u64>,
    /// For each transition, whether some state enables it.
    pub was_enabled: Vec<bool>,
    /// Only in [`Mode::Certain`].
    pub pump: Option<Pump>,
    grows: bool,
    /// Why states are missing.
    pub stop: Option<Stop>,
}

/// The firings of `prefix`, and then those of `cycle` again and again, fill `places` without end.
pub struct Pump {
    pub prefix: Vec<usize>,
    pub cycle: Vec<usize>,
    pub places: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Firing {
    from: u32,
    transition: u32,
}

impl Space {
    /// A shortest firing sequence that reaches the state.
    pub fn trace(&self, state: usize) -> Vec<usize> {
        let steps = self.ancestry(state).filter(|&state| state > 0);
        let mut trace: Vec<_> = steps.map(|state| self.arrivals[state].transition as usize).collect();
        trace.reverse();
        trace
    }

    pub fn components(&self) -> Components {
        // The first state leads to every other, so they are one component if each leads back.
        let states = self.markings.len();
        if self.stop.is_none() && self.dead_states.is_empty() && self.graph.quickly_shows_all_reach_the_first() {
            return Components { of: vec![0; states], count: 1 };
        }
        self.graph.components(states)
    }

    /// The state, its parent, and so on to the initial one.
    pub fn ancestry(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(state), |&state| (state > 0).then(|| self.arrivals[state].from as usize))
    }

    fn bytes(&self) -> usize {
        self.markings.bytes_with(&self.markings.packing)
            + self.markings.len() * (Graph::NODE_BYTES + size_of::<Firing>())
            + self.graph.edge_count() * Graph::EDGE_BYTES
            + size_of_val(&*self.labels)
            + size_of_val(&*self.dead_states)
    }
}
