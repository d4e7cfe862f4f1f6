//! Answers questions about a net, and claims only what holds whatever its guards and data do.
//!
//! That something can happen is shown in the space of [`Mode::Certain`], and that it cannot in the space of
//! [`Mode::Possible`]. For a bounded net that does not depend on data, the first serves as both.

mod bounds;
mod deadlock;
mod liveness;
mod reach;
mod termination;

use crate::explore::{Limits, Mode, Space, Stop, explore};
use crate::goal::Goal;
use crate::graph::Components;
use crate::net::Net;
use crate::report::{Marking, Report, Witness};
use crate::rule::{MANY, Rule};
use crate::wording::listed;
use std::collections::HashSet;

const CAUSES_SHOWN: usize = 3;
const EARLIER_MARKINGS_MAX: usize = 500;
const EARLIER_COUNTS_MAX: usize = 100_000;
const UNBOUNDED: &str = "the net is unbounded";

/// The error is the reason why the answer is unknown.
type Answer<T> = Result<T, String>;

pub fn verify(net: &Net, goal: Option<&Goal>, limits: Limits) -> Report {
    let evidence = Evidence::gather(net, limits);
    let mut report = Report::about(net);
    let counts = evidence.exact().map(|space| (space.markings.len(), space.graph.edge_count()));
    report.states = report.settle("states", counts.clone().map(|(states, _)| states));
    report.edges = report.settle("edges", counts.map(|(_, edges)| edges));
    evidence.report_bounds(&mut report);
    evidence.report_deadlock(&mut report);
    report.terminates = report.settle("terminates", evidence.terminates());
    evidence.report_dead_transitions(&mut report);
    report.live = report.settle("live", evidence.is_live(&report));
    if let Some(goal) = goal {
        evidence.report_reach(goal, &mut report);
    }
    report
}

struct Evidence<'a> {
    net: &'a Net,
    rules: Vec<Rule>,
    certain: Space,
    certain_components: Components,
    /// Explored only if `certain` has left out a transition, or has no end.
    possible: Option<Space>,
}

impl<'a> Evidence<'a> {
    fn gather(net: &'a Net, limits: Limits) -> Self {
        let rules: Vec<_> = net.transitions.iter().map(|transition| Rule::new(net, transition)).collect();
        let certain = explore(net, &rules, Mode::Certain, limits);
        let certain_components = certain.components();
        let is_partial = enabled_in(&certain).any(|transition| !rules[transition].is_certain());
        let possible = (is_partial || certain.pump.is_some())
            .then(|| explore(net, &rules, Mode::Possible, limits.beside(&certain)));
        Self { net, rules, certain, certain_components, possible }
    }

    /// A space that every real run stays within.
    fn enclosing(&self) -> Answer<&Space> {
        let space = self.widest();
        space.stop.map_or(Ok(space), |stop| Err(self.explain(stop)))
    }

    fn widest(&self) -> &Space {
        self.possible.as_ref().unwrap_or(&self.certain)
    }

    /// A space that holds the real states and no others.
    fn exact(&self) -> Answer<&Space> {
        match &self.possible {
            None => self.enclosing(),
            Some(_) if self.certain.pump.is_some() => Err(UNBOUNDED.into()),
            Some(space) => Err(self.doubt(enabled_in(space))),
        }
    }

    /// Whether nothing that can fire depends on data.
    fn is_plain(&self) -> bool {
        enabled_in(self.widest()).all(|transition| self.rules[transition].is_certain())
    }

    /// Why something that involves these transitions is neither shown nor ruled out.
    fn doubt(&self, transitions: impl IntoIterator<Item = usize>) -> String {
        let causes_among = |transitions: &mut dyn Iterator<Item = usize>| -> Vec<_> {
            let mut seen = HashSet::new();
            transitions.filter(|&it| seen.insert(it)).flat_map(|it| self.net.data_dependencies(it)).collect()
        };
        let mut causes = causes_among(&mut transitions.into_iter());
        if causes.is_empty() && self.certain.stop.is_none() {
            causes = causes_among(&mut enabled_in(self.widest()));
        }
        match self.certain.stop {
            Some(stop) if causes.is_empty() => self.explain(stop),
            _ => format!("it depends on {}", listed(causes, CAUSES_SHOWN)),
        }
    }

    fn explain(&self, stop: Stop) -> String {
        if self.certain.pump.is_some() { format!("{UNBOUNDED}, and {stop}") } else { stop.to_string() }
    }

    fn names(&self, transitions: &[usize]) -> Vec<String> {
        transitions.iter().map(|&transition| self.net.transitions[transition].name.clone()).collect()
    }

    fn marking(&self, counts: impl IntoIterator<Item = (usize, u64)>) -> Marking {
        let named = |(place, tokens): (usize, u64)| (self.net.places[place].name.clone(), finite(tokens));
        counts.into_iter().map(named).collect()
    }

    fn witness(&self, space: &Space, state: usize) -> Witness {
        let marking = |state| self.marking(space.markings.counts(state));
        let kept = EARLIER_MARKINGS_MAX.min(EARLIER_COUNTS_MAX / self.net.places.len().max(1));
        let mut earlier: Vec<_> = space.ancestry(state).skip(1).take(kept).map(marking).collect();
        earlier.reverse();
        Witness { trace: self.names(&space.trace(state)), marking: marking(state), earlier }
    }
}

fn enabled_in(space: &Space) -> impl Iterator<Item = usize> {
    (0..space.was_enabled.len()).filter(|&transition| space.was_enabled[transition])
}

fn finite(tokens: u64) -> Option<u64> {
    (tokens != MANY).then_some(tokens)
}
