//! The breadth-first search.

use super::growth::{Growth, GrowthWatch};
use super::markings::{Markings, hash};
use super::packing::{COUNT_MAX, Overflow};
use super::{Enabling, Firing, Limits, Mode, Pump, Space, Stop};
use crate::graph::Graph;
use crate::net::Net;
use crate::rule::{MANY, Rule};

/// Successors that are looked up together, so that their cache misses overlap.
const BATCH: usize = 128;
/// Fields are widened one by one until this many have been copied. After that all are widened together, which wastes
/// bits but can happen only six times.
const FRUGAL_REPACKING_FIELDS: usize = 20_000_000;

pub fn explore(net: &Net, rules: &[Rule], mode: Mode, limits: Limits) -> Space {
    let initial: Vec<_> = net.places.iter().map(|place| place.tokens).collect();
    let markings = Markings::starting_with(&initial, mode == Mode::Possible);
    let mut search = Search {
        rules,
        fires: rules.iter().map(|rule| mode == Mode::Possible || rule.is_certain()).collect(),
        mode,
        limits,
        patience_bytes: usize::MAX,
        growth: GrowthWatch::new(initial.len(), rules, markings.packing.words()),
        repacked_fields: 0,
        depth: 0,
        successors: Vec::new(),
        space: Space {
            markings,
            graph: Graph::default(),
            arrivals: vec![Firing::default()],
            labels: Vec::new(),
            dead_states: Vec::new(),
            most_tokens: initial,
            was_enabled: vec![false; rules.len()],
            pump: None,
            grows: false,
            stop: None,
        },
    };
    search.space.stop = search.run(&Enabling::new(net, rules)).err();
    search.space
}

struct Search<'a> {
    rules: &'a [Rule],
    fires: Vec<bool>,
    mode: Mode,
    limits: Limits,
    patience_bytes: usize,
    growth: GrowthWatch,
    repacked_fields: usize,
    /// Of the successors that are being found.
    depth: usize,
    successors: Vec<u64>,
    space: Space,
}

impl Search<'_> {
    fn run(&mut self, enabling: &Enabling) -> Result<(), Stop> {
        let (mut enabled, mut firings, mut degrees, mut targets) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut state, mut level_end) = (0, 0);
        while state < self.space.markings.len() {
            self.limits.allow_time(self.space.markings.len())?;
            if state == level_end {
                (self.depth, level_end) = (self.depth + 1, self.space.markings.len());
            }
            while state < level_end && firings.len() + degrees.len() < BATCH {
                self.list_firable(enabling, state, &mut enabled);
                firings.extend(enabled.iter().map(|&it| Firing { from: state as u32, transition: it as u32 }));
                degrees.push(enabled.len());
                state += 1;
            }
            firings.chunks(BATCH).try_for_each(|batch| self.follow(batch, &mut targets))?;
            let mut targets = targets.drain(..);
            degrees.drain(..).for_each(|degree| self.space.graph.push_node(targets.by_ref().take(degree)));
            if self.mode == Mode::Possible {
                self.space.labels.extend(firings.iter().map(|firing| firing.transition));
            }
            firings.clear();
            self.limits.allow_bytes(self.space.bytes(), self.space.markings.len())?;
        }
        Ok(())
    }

    fn list_firable(&mut self, enabling: &Enabling, state: usize, enabled: &mut Vec<usize>) {
        enabling.list(&self.space.markings.packing, self.space.markings.packed(state), enabled);
        if enabled.is_empty() {
            self.space.dead_states.push(state as u32);
        }
        enabled.iter().for_each(|&transition| self.space.was_enabled[transition] = true);
        enabled.retain(|&transition| self.fires[transition]);
    }

    fn follow(&mut self, batch: &[Firing], targets: &mut Vec<u32>) -> Result<(), Stop> {
        while let Err(overflow) = self.fire(batch) {
            self.widen(&overflow)?;
        }
        let (mut successors, width) = (std::mem::take(&mut self.successors), self.space.markings.packing.words());
        let mut hashes = [0; BATCH];
        hashes.iter_mut().zip(successors.chunks_exact(width)).for_each(|(slot, marking)| *slot = hash(marking));
        self.space.markings.index.prefetch(&hashes[..batch.len()]);
        for ((marking, hash), &firing) in successors.chunks_exact_mut(width).zip(hashes).zip(batch) {
            let known = self.space.markings.find(marking, hash);
            targets.push(known.map_or_else(|| self.discover(marking, firing), Ok)?);
        }
        self.successors = successors;
        Ok(())
    }

    /// Leaves the results in `successors`.
    fn fire(&mut self, batch: &[Firing]) -> Result<(), Overflow> {
        let packing = &self.space.markings.packing;
        self.successors.resize(batch.len() * packing.words(), 0);
        for (firing, after) in batch.iter().zip(self.successors.chunks_exact_mut(packing.words())) {
            let before = self.space.markings.packed(firing.from as usize);
            after.copy_from_slice(before);
            for change in &self.rules[firing.transition as usize].changes {
                match packing.get(before, change.place) {
                    tokens if tokens == MANY || !change.is_fixed() => packing.set_many(after, change.place),
                    tokens => packing.set(after, change.place, tokens.saturating_add_signed(change.by))?,
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn widen(&mut self, overflow: &Overflow) -> Result<(), Stop> {
        if overflow.tokens > COUNT_MAX {
            return Err(Stop::Tokens);
        }
        let markings = &self.space.markings;
        self.repacked_fields += markings.len() * self.space.most_tokens.len();
        let packing = markings.packing.widened(overflow, self.repacked_fields > FRUGAL_REPACKING_FIELDS);
        self.limits.allow_bytes(self.space.bytes() + markings.bytes_with(&packing), markings.len())?;
        self.space.markings = markings.repacked(packing)?;
        Ok(())
    }

    /// Gives a state to a successor that has not been seen.
    fn discover(&mut self, marking: &mut [u64], firing: Firing) -> Result<u32, Stop> {
        if self.space.pump.is_none()
            && let Some(growth) = self.growth.find(&self.space, marking, firing.from as usize, self.depth)
        {
            self.note_growth(growth, marking, firing);
            if let Some(known) = self.space.markings.find(marking, hash(marking)) {
                return Ok(known);
            }
        }
        let space = &mut self.space;
        let (states, bytes) = (space.markings.len(), space.bytes());
        if states >= self.limits.states_max() || bytes > self.patience_bytes {
            return Err(Stop::States(states));
        }
        self.limits.allow_bytes(bytes, states)?;
        for change in &self.rules[firing.transition as usize].changes {
            let most = &mut space.most_tokens[change.place];
            *most = space.markings.packing.get(marking, change.place).max(*most);
        }
        space.arrivals.push(firing);
        space.markings.insert(marking)
    }

    fn note_growth(&mut self, Growth { ancestor, places }: Growth, marking: &mut [u64], firing: Firing) {
        let space = &mut self.space;
        if !std::mem::replace(&mut space.grows, true) {
            self.patience_bytes = self.limits.patience_bytes(space.bytes());
        }
        match self.mode {
            Mode::Certain => {
                let prefix = space.trace(ancestor);
                let mut cycle = space.trace(firing.from as usize).split_off(prefix.len());
                cycle.push(firing.transition as usize);
                space.pump = Some(Pump { prefix, cycle, places });
            }
            Mode::Possible => {
                for place in places {
                    space.markings.packing.set_many(marking, place);
                    space.most_tokens[place] = MANY;
                }
            }
        }
    }
}
