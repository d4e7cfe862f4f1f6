//! The report for a person. Long lists are cut short; `--json` has them whole.

use super::{Marking, Report, Witness};
use crate::wording::{counted, listed};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

const NAMES_SHOWN: usize = 12;
const BOUNDS_SHOWN: usize = 8;
const FIRINGS_SHOWN: usize = 60;

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}: {}, {}", self.net, counted(self.places, "place"), counted(self.transitions, "transition"))?;
        if !self.inputs.is_empty() {
            row(out, "input tokens", marking(&self.inputs))?;
        }
        let size =
            self.states.zip(self.edges).map(|(states, edges)| format!("{states}, with {}", counted(edges, "edge")));
        row(out, "states", self.or_unknown("states", size))?;
        row(out, "deadlock", self.verdict("deadlock", self.deadlock))?;
        witness(out, "after", &self.deadlock_at)?;
        witness(out, "possibly after", &self.possible_deadlock_at)?;
        row(out, "terminates", self.verdict("terminates", self.terminates))?;
        self.write_bounds(out)?;
        self.write_dead_transitions(out)?;
        row(out, "live", self.verdict("live", self.live))?;
        if let Some(reachable) = self.reachable {
            row(out, "reachable", self.verdict("reachable", reachable))?;
            witness(out, "after", &self.reached_at)?;
            witness(out, "possibly after", &self.possibly_reached_at)?;
        }
        self.subnets.iter().try_for_each(|subnet| write!(out, "\nSub-net {subnet}"))
    }
}

impl Report {
    fn write_bounds(&self, out: &mut Formatter<'_>) -> fmt::Result {
        row(out, "bounded", self.verdict("bounded", self.bounded))?;
        if !self.unbounded_places.is_empty() {
            detail(out, "no bound", listed(&self.unbounded_places, NAMES_SHOWN))?;
        }
        if let Some(pump) = &self.pump {
            detail(out, "after", firings(&pump.prefix))?;
            let places = listed(&pump.places, NAMES_SHOWN);
            detail(out, "repeating", format!("{} (adds to {places})", firings(&pump.cycle)))?;
        }
        let mut by_bound = BTreeMap::<_, Vec<_>>::new();
        for (place, bound) in self.bounds.iter().filter_map(|(place, bound)| Some((place, (*bound)?))) {
            by_bound.entry(bound).or_default().push(place);
        }
        for (bound, places) in by_bound.iter().rev().take(BOUNDS_SHOWN) {
            detail(out, &format!("at most {bound}"), listed(places, NAMES_SHOWN))?;
        }
        match by_bound.values().rev().skip(BOUNDS_SHOWN).map(Vec::len).sum() {
            0 => Ok(()),
            others => detail(out, "fewer", counted(others, "other place")),
        }
    }

    fn write_dead_transitions(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let dead = listed(&self.dead_transitions, NAMES_SHOWN);
        let summary = match (self.dead_transitions.is_empty(), self.unknown.get("dead_transitions")) {
            (true, None) => "none".into(),
            (true, Some(reason)) => format!("none found; {reason}"),
            (false, None) => dead,
            (false, Some(reason)) => format!("{dead}; for the others {reason}"),
        };
        row(out, "dead transitions", summary)?;
        self.dropped_transitions
            .iter()
            .try_for_each(|(name, reason)| detail(out, "dropped", format!("{name}: {reason}")))
    }

    fn verdict(&self, question: &str, answer: Option<bool>) -> String {
        self.or_unknown(question, answer.map(|holds| if holds { "yes" } else { "no" }.into()))
    }

    fn or_unknown(&self, question: &str, answer: Option<String>) -> String {
        answer.unwrap_or_else(|| format!("unknown: {}", self.unknown[question]))
    }
}

fn row(out: &mut Formatter<'_>, label: &str, value: impl Display) -> fmt::Result {
    writeln!(out, "  {label:<17} {value}")
}

fn detail(out: &mut Formatter<'_>, label: &str, value: impl Display) -> fmt::Result {
    row(out, &format!("  {label}"), value)
}

fn witness(out: &mut Formatter<'_>, label: &str, witness: &Option<Witness>) -> fmt::Result {
    let Some(witness) = witness else { return Ok(()) };
    detail(out, label, firings(&witness.trace))?;
    detail(out, "marking", marking(&witness.marking))
}

fn firings(trace: &[String]) -> String {
    let runs = trace.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => run[0].clone(),
        times => format!("{} ({times} times)", run[0]),
    });
    if trace.is_empty() { "no firing".into() } else { listed(runs, FIRINGS_SHOWN) }
}

fn marking(marking: &Marking) -> String {
    let counts = marking.iter().map(|(place, tokens)| match tokens {
        Some(tokens) => format!("{place}={tokens}"),
        None => format!("{place}=any"),
    });
    if marking.is_empty() { "no tokens".into() } else { listed(counts, FIRINGS_SHOWN) }
}
