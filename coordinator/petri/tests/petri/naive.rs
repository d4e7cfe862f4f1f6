//! An explorer that follows the definitions, however slowly.

use gleaner_petri::{ArcKind, Net, Transition, Weight};
use std::collections::{BTreeSet, HashMap};

const STATES_MAX: usize = 150;

pub type Marking = Vec<u64>;

pub struct Naive {
    pub markings: Vec<Marking>,
    pub depths: Vec<usize>,
    /// Transitions and targets, for each state that was expanded.
    pub edges: Vec<Vec<(usize, usize)>>,
}

impl Naive {
    /// The seed stands for the data, which decides guards and computed weights.
    pub fn explore(net: &Net, seed: u64) -> Self {
        let mut data = fastrand::Rng::with_seed(seed);
        let mut naive = Self { markings: vec![initial(net)], depths: vec![0], edges: Vec::new() };
        let mut states = HashMap::from([(initial(net), 0)]);
        while !naive.is_complete() && naive.markings.len() < STATES_MAX {
            let (state, mut edges) = (naive.edges.len(), Vec::new());
            for (number, transition) in net.transitions.iter().enumerate() {
                let Some(next) = fire(net, transition, &naive.markings[state], &mut data) else { continue };
                let target = *states.entry(next.clone()).or_insert_with(|| {
                    naive.markings.push(next);
                    naive.depths.push(naive.depths[state] + 1);
                    naive.markings.len() - 1
                });
                edges.push((number, target));
            }
            naive.edges.push(edges);
        }
        naive
    }

    pub fn is_complete(&self) -> bool {
        self.edges.len() == self.markings.len()
    }

    pub fn dead_states(&self) -> impl Iterator<Item = usize> {
        (0..self.edges.len()).filter(|&state| self.edges[state].is_empty())
    }

    pub fn has_cycle(&self) -> bool {
        (0..self.edges.len()).any(|state| self.edges_after(state).iter().any(|&(_, target)| target == state))
    }

    pub fn transitions_after(&self, state: usize) -> BTreeSet<usize> {
        self.edges_after(state).into_iter().map(|(transition, _)| transition).collect()
    }

    fn edges_after(&self, state: usize) -> Vec<(usize, usize)> {
        let (mut edges, mut pending, mut is_seen) = (Vec::new(), vec![state], vec![false; self.markings.len()]);
        while let Some(state) = pending.pop() {
            if !std::mem::replace(&mut is_seen[state], true) && state < self.edges.len() {
                edges.extend(&self.edges[state]);
                pending.extend(self.edges[state].iter().map(|&(_, target)| target));
            }
        }
        edges
    }
}

pub fn initial(net: &Net) -> Marking {
    net.places.iter().map(|place| place.tokens).collect()
}

/// Fails unless each step is enabled and free of data.
pub fn replay(net: &Net, marking: Marking, trace: &[String]) -> Marking {
    trace.iter().fold(marking, |marking, name| {
        let transition = net.transitions.iter().find(|transition| transition.name == *name).unwrap();
        assert!(transition.guard.is_none() && transition.arcs.iter().all(|arc| arc.weight != Weight::Computed));
        fire(net, transition, &marking, &mut fastrand::Rng::with_seed(0)).unwrap()
    })
}

fn fire(net: &Net, transition: &Transition, before: &Marking, data: &mut fastrand::Rng) -> Option<Marking> {
    if transition.guard.is_some() && data.bool() {
        return None;
    }
    let (mut left, mut given) = (before.clone(), vec![0; before.len()]);
    for arc in &transition.arcs {
        let weight = if let Weight::Fixed(weight) = arc.weight { weight } else { data.u64(0..4) };
        match arc.kind {
            ArcKind::Take => left[arc.place] = left[arc.place].checked_sub(weight)?,
            ArcKind::Give => given[arc.place] += weight,
            ArcKind::Read if net.is_workflow => {
                left[arc.place] = left[arc.place].checked_sub(weight)?;
                given[arc.place] += weight;
            }
            ArcKind::Read if before[arc.place] < weight => return None,
            ArcKind::Inhibit if before[arc.place] >= weight => return None,
            ArcKind::Read | ArcKind::Inhibit => {}
        }
    }
    Some(left.iter().zip(given).map(|(left, given)| left + given).collect())
}
