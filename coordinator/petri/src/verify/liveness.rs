//! Which transitions never fire, and whether each can always fire again.

use super::{Answer, Evidence, UNBOUNDED, enabled_in};
use crate::explore::{Enabling, Space};
use crate::graph::Components;
use crate::report::Report;

impl Evidence<'_> {
    pub(super) fn report_dead_transitions(&self, report: &mut Report) {
        let enclosing = self.enclosing();
        let is_dead = |it: usize| self.rules[it].is_dropped || enclosing.as_ref().is_ok_and(|all| !all.was_enabled[it]);
        // Without data, even the wider space enables only what really can fire.
        let shown = if self.is_plain() { self.widest() } else { &self.certain };
        let can_fire =
            |it: usize| (shown.was_enabled[it] || self.certain.was_enabled[it]) && !self.rules[it].may_refuse;

        let (dead, others): (Vec<_>, Vec<_>) = (0..self.rules.len()).partition(|&transition| is_dead(transition));
        report.dead_transitions = self.names(&dead);
        let open: Vec<_> = others.into_iter().filter(|&transition| !can_fire(transition)).collect();
        if !open.is_empty() {
            report.unknown.insert("dead_transitions", enclosing.map_or_else(|stop| stop, |_| self.doubt(open)));
        }
    }

    pub(super) fn is_live(&self, report: &Report) -> Answer<bool> {
        let can_stop = !self.certain.dead_states.is_empty() || report.terminates == Some(true);
        let one_runs_dry = self.without_those_that_run_dry(vec![true; self.rules.len()]).len() < self.rules.len();
        if can_stop || one_runs_dry || !report.dead_transitions.is_empty() {
            return Ok(false);
        }
        let space = self.enclosing()?;
        if self.possible.is_none() {
            return Ok(self.all_fire_at_the_bottom(space, &self.certain_components));
        }
        if self.is_plain() && !self.all_fire_at_the_bottom(space, &space.components()) {
            return Ok(false);
        }
        Err(if self.is_plain() { UNBOUNDED.into() } else { self.doubt(enabled_in(space)) })
    }

    /// Every run can enter a component that no edge leaves, so each such component must enable every transition.
    fn all_fire_at_the_bottom(&self, space: &Space, components: &Components) -> bool {
        let component = |state: u32| components.of[state as usize];
        let states = 0..components.of.len() as u32;
        let mut has_exit = vec![false; components.count];
        if components.count > 1 {
            for state in states.clone() {
                let leaves = |&target: &u32| component(target) != component(state);
                has_exit[component(state) as usize] |= space.graph.targets(state as usize).iter().any(leaves);
            }
        }
        let mut bottom: Vec<_> = states.filter(|&state| !has_exit[component(state) as usize]).collect();
        bottom.sort_unstable_by_key(|&state| component(state));

        let (enabling, mut enabled) = (Enabling::new(self.net, &self.rules), Vec::new());
        bottom.chunk_by(|&a, &b| component(a) == component(b)).all(|members| {
            let (mut is_missing, mut missing) = (vec![true; self.rules.len()], self.rules.len());
            members.iter().any(|&state| {
                enabling.list(&space.markings.packing, space.markings.packed(state as usize), &mut enabled);
                missing -= enabled.iter().filter(|&&transition| std::mem::take(&mut is_missing[transition])).count();
                missing == 0
            })
        })
    }
}
