//! Whether the net can stop anywhere but at a proper end.

use super::{Answer, Evidence};
use crate::explore::Space;
use crate::net::{ArcKind, Net};
use crate::report::{Report, Witness};
use crate::rule::MANY;
use std::collections::BTreeMap;

/// A state in which the net might stop.
struct Standstill {
    state: usize,
    /// The most tokens that can be left in each place.
    left: BTreeMap<usize, u64>,
    /// The transitions whose guards or weights would have to hold them back.
    refusing: Vec<usize>,
}

impl Evidence<'_> {
    pub(super) fn report_deadlock(&self, report: &mut Report) {
        let (ends, space) = (ProperEnds::of(self.net), &self.certain);
        let mut dead_states = space.dead_states.iter().map(|&state| state as usize);
        let found = dead_states.find(|&state| !ends.include(space, state, space.markings.counts(state)));
        report.deadlock_at = found.map(|state| self.witness(space, state));
        let answer = if found.is_some() { Ok(true) } else { self.rule_out_deadlock(&ends, report) };
        report.deadlock = report.settle("deadlock", answer);
    }

    fn rule_out_deadlock(&self, ends: &ProperEnds, report: &mut Report) -> Answer<bool> {
        if self.rules.iter().any(|rule| rule.conditions.is_empty() && !rule.may_refuse && !rule.is_dropped) {
            return Ok(false);
        }
        let suspect = self.possible.as_ref().and_then(|space| {
            let standstills = (0..space.graph.node_count()).filter_map(|state| self.standstill(space, state));
            let improper =
                standstills.filter(|it| !ends.include(space, it.state, it.left.iter().map(|(&a, &b)| (a, b))));
            // One that needs no guard to fail says more about the net than one that does.
            improper.min_by_key(|standstill| !standstill.refusing.is_empty())
        });
        let Some(Standstill { state, left, refusing }) = suspect else { return self.enclosing().map(|_| false) };
        let trace = self.widest().trace(state);
        if !self.is_plain() {
            let marking = self.marking(left.into_iter().filter(|&(_, tokens)| tokens > 0));
            report.possible_deadlock_at = Some(Witness { marking, ..self.witness(self.widest(), state) });
        }
        Err(self.doubt(refusing.into_iter().chain(trace)))
    }

    /// `None` if something must fire in every marking that the state stands for.
    fn standstill(&self, space: &Space, state: usize) -> Option<Standstill> {
        let (mut caps, mut refusing) = (Vec::new(), Vec::new());
        for &transition in &space.labels[space.graph.edges(state)] {
            let rule = &self.rules[transition as usize];
            if rule.may_refuse {
                refusing.push(transition as usize);
                continue;
            }
            let mut open = rule.conditions.iter().filter(|it| space.markings.tokens(state, it.place) == MANY);
            // With two such places, either could be the one that runs short.
            if let (only, None) = (open.next()?, open.next()) {
                caps.push((only.place, only.least - 1));
            }
        }
        let mut left: BTreeMap<_, _> = space.markings.counts(state).collect();
        for (place, cap) in caps {
            left.entry(place).and_modify(|tokens| *tokens = cap.min(*tokens));
        }
        Some(Standstill { state, left, refusing })
    }
}

struct ProperEnds {
    exist: bool,
    /// For each place, the most tokens that may stay in it.
    allowance: Vec<u64>,
    outputs: Vec<usize>,
}

impl ProperEnds {
    fn of(net: &Net) -> Self {
        let mut allowance = vec![MANY; net.places.len()];
        for arc in net.transitions.iter().flat_map(|transition| &transition.arcs) {
            let place = &net.places[arc.place];
            if arc.kind == ArcKind::Take && !place.is_output {
                allowance[arc.place] = if place.is_input { 0 } else { place.tokens };
            }
        }
        let outputs = (0..net.places.len()).filter(|&place| net.places[place].is_output).collect();
        Self { exist: net.is_workflow, allowance, outputs }
    }

    /// Whether stopping in this state, with at most these tokens left, is sure to be a proper end.
    fn include(&self, space: &Space, state: usize, mut left: impl Iterator<Item = (usize, u64)>) -> bool {
        let has_token = |&place: &usize| !matches!(space.markings.tokens(state, place), 0 | MANY);
        self.exist
            && left.all(|(place, tokens)| tokens <= self.allowance[place])
            && (self.outputs.is_empty() || self.outputs.iter().any(has_token))
    }
}
