//! The breadth-first search.

use super::growth::{Growth, GrowthWatch};
use super::markings::Markings;
use super::packing::Overflow;
use super::{Arrival, Enabling, Limits, Mode, Pump, Space, Stop};
use crate::graph::Graph;
use crate::net::Net;
use crate::rule::{MANY, Rule};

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
        states_max: limits.states_max(),
        growth: GrowthWatch::new(initial.len(), rules, markings.packing.words()),
        repacked_fields: 0,
        depth: 0,
        successor: vec![0; markings.packing.words()],
        space: Space {
            markings,
            graph: Graph::default(),
            arrivals: vec![Arrival::default()],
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
    states_max: usize,
    growth: GrowthWatch,
    repacked_fields: usize,
    /// Of the successors that are being found.
    depth: usize,
    successor: Vec<u64>,
    space: Space,
}

impl Search<'_> {
    fn run(&mut self, enabling: &Enabling) -> Result<(), Stop> {
        let (mut enabled, mut targets) = (Vec::new(), Vec::new());
        let (mut state, mut level_end) = (0, 0);
        while state < self.space.markings.len() {
            if state == level_end {
                (self.depth, level_end) = (self.depth + 1, self.space.markings.len());
            }
            enabling.list(&self.space.markings.packing, self.space.markings.packed(state), &mut enabled);
            if enabled.is_empty() {
                self.space.dead_states.push(state as u32);
            }
            for &transition in &enabled {
                self.space.was_enabled[transition] = true;
                if self.fires[transition] {
                    self.fire(state, transition)?;
                    let known = self.space.markings.find(&self.successor);
                    targets.push(known.map_or_else(|| self.discover(state, transition), Ok)?);
                }
            }
            if self.mode == Mode::Possible {
                self.space.labels.extend(enabled.iter().map(|&transition| transition as u32));
            }
            self.space.graph.push_node(targets.drain(..));
            self.limits.allow_bytes(self.space.bytes(), self.space.markings.len())?;
            state += 1;
        }
        Ok(())
    }

    /// Leaves the result in `successor`.
    #[inline]
    fn fire(&mut self, state: usize, transition: usize) -> Result<(), Stop> {
        'again: loop {
            let (packing, before) = (&self.space.markings.packing, self.space.markings.packed(state));
            self.successor.copy_from_slice(before);
            for change in &self.rules[transition].changes {
                let tokens = match packing.get(before, change.place) {
                    tokens if tokens == MANY || !change.is_fixed() => MANY,
                    tokens => (tokens as i64).checked_add(change.by).ok_or(Stop::Tokens)? as u64,
                };
                if let Err(overflow) = packing.set(&mut self.successor, change.place, tokens) {
                    self.widen(&overflow)?;
                    continue 'again;
                }
            }
            return Ok(());
        }
    }

    #[cold]
    fn widen(&mut self, overflow: &Overflow) -> Result<(), Stop> {
        let markings = &self.space.markings;
        self.repacked_fields += markings.len() * self.space.most_tokens.len();
        let packing = markings.packing.widened(overflow, self.repacked_fields > FRUGAL_REPACKING_FIELDS);
        self.limits.allow_bytes(self.space.bytes() + markings.bytes_with(&packing), markings.len())?;
        self.successor.resize(packing.words(), 0);
        self.space.markings = markings.repacked(packing);
        Ok(())
    }

    /// Gives a state to a successor that has not been seen.
    fn discover(&mut self, parent: usize, transition: usize) -> Result<u32, Stop> {
        if self.space.pump.is_none()
            && let Some(growth) = self.growth.find(&self.space, &self.successor, parent, self.depth)
        {
            self.note_growth(growth, parent, transition);
            if let Some(known) = self.space.markings.find(&self.successor) {
                return Ok(known);
            }
        }
        let space = &mut self.space;
        if space.markings.len() >= self.states_max {
            return Err(Stop::States(self.states_max));
        }
        self.limits.allow_bytes(space.bytes(), space.markings.len())?;
        for change in &self.rules[transition].changes {
            let most = &mut space.most_tokens[change.place];
            *most = space.markings.packing.get(&self.successor, change.place).max(*most);
        }
        space.arrivals.push(Arrival { from: parent as u32, transition: transition as u32 });
        Ok(space.markings.insert(&self.successor))
    }

    fn note_growth(&mut self, Growth { ancestor, places }: Growth, parent: usize, transition: usize) {
        let space = &mut self.space;
        if !std::mem::replace(&mut space.grows, true) {
            self.states_max = self.limits.states_max_after_growth(space.markings.len());
        }
        match self.mode {
            Mode::Certain => {
                let prefix = space.trace(ancestor);
                let cycle = space.trace(parent).into_iter().skip(prefix.len()).chain([transition]).collect();
                space.pump = Some(Pump { prefix, cycle, places });
            }
            Mode::Possible => {
                for place in places {
                    space.markings.packing.set_many(&mut self.successor, place);
                    space.most_tokens[place] = MANY;
                }
            }
        }
    }
}
