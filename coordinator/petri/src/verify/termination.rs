//! Whether every run ends.

use super::{Answer, Evidence};
use crate::explore::Space;
use crate::rule::Change;

impl Evidence<'_> {
    pub(super) fn terminates(&self) -> Answer<bool> {
        let (graph, components) = (&self.certain.graph, &self.certain_components);
        let has_cycle = components.count < components.of.len()
            || (0..graph.node_count()).any(|state| graph.targets(state).contains(&(state as u32)));
        if has_cycle || self.certain.pump.is_some() {
            return Ok(false);
        }
        if self.exact().is_ok() {
            return Ok(true);
        }
        let suspects = match self.enclosing() {
            Ok(space) => self.on_cycles(space),
            Err(_) => self.rules.iter().map(|rule| !rule.is_dropped).collect(),
        };
        let endless = self.without_those_that_run_dry(suspects);
        if endless.is_empty() {
            return Ok(true);
        }
        self.enclosing()?;
        Err(self.doubt(endless))
    }

    /// For each transition, whether one of its edges lies on a cycle.
    fn on_cycles(&self, space: &Space) -> Vec<bool> {
        let components = space.components();
        let mut on_cycle = vec![false; self.rules.len()];
        for state in 0..space.graph.node_count() {
            for (&transition, &target) in space.labels[space.graph.edges(state)].iter().zip(space.graph.targets(state))
            {
                on_cycle[transition as usize] |= components.of[state] == components.of[target as usize];
            }
        }
        on_cycle
    }

    /// A transition cannot fire for ever if it drains a place that only finitely many firings refill. This is what
    /// shows that the work after a fan-out ends.
    pub(super) fn without_those_that_run_dry(&self, mut is_suspect: Vec<bool>) -> Vec<usize> {
        let places = self.net.places.len();
        let (mut fillers, mut drainers) = (vec![0_usize; places], vec![Vec::new(); places]);
        for (transition, rule) in self.rules.iter().enumerate().filter(|&(transition, _)| is_suspect[transition]) {
            for change in &rule.changes {
                if change.may_add() {
                    fillers[change.place] += 1;
                } else if change.by < 0 {
                    drainers[change.place].push(transition);
                }
            }
        }
        let mut dry: Vec<_> = (0..places).filter(|&place| fillers[place] == 0).collect();
        while let Some(place) = dry.pop() {
            for &transition in &drainers[place] {
                if !std::mem::take(&mut is_suspect[transition]) {
                    continue;
                }
                for &Change { place, .. } in self.rules[transition].changes.iter().filter(|change| change.may_add()) {
                    fillers[place] -= 1;
                    dry.extend((fillers[place] == 0).then_some(place));
                }
            }
        }
        (0..is_suspect.len()).filter(|&transition| is_suspect[transition]).collect()
    }
}
