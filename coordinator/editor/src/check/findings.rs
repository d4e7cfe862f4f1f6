//! What the search of a net's states found, as problems.

use super::Problem;
use gleaner_document::listed;
use gleaner_petri::{Marking, Report, Witness};
use serde::Serialize;
use std::collections::BTreeMap;
use utoipa::ToSchema;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = NetTrace)]
pub struct Trace {
    /// How many come before the first step. Only the end of a long trace is kept.
    pub earlier_firings: usize,
    pub steps: Vec<Step>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = NetTraceStep)]
pub struct Step {
    /// The transition that led here. Null at the start.
    pub fired: Option<String>,
    /// The places that hold tokens. Null is any number.
    pub marking: BTreeMap<String, Option<u64>>,
}

pub fn of(report: &Report) -> Vec<Problem> {
    let doubt = |question| report.unknown.get(question).map_or("", String::as_str);
    let stuck = |witness: &Witness, is_error, message| Problem {
        is_error,
        message,
        trace: Some(trace(witness)),
        ..Problem::default()
    };
    let certain = report.deadlock_at.iter().map(|at| stuck(at, true, format!("Deadlock {}", ending(at))));
    let possible = (report.possible_deadlock_at.iter())
        .map(|at| stuck(at, false, format!("Possible deadlock {}; {}", ending(at), doubt("deadlock"))));
    let unbounded = report.unbounded_places.iter().map(|place| {
        let pump = report.pump.iter().find(|pump| pump.places.contains(place));
        let cause = pump.map(|pump| format!(", by repeating {}", names(&pump.cycle))).unwrap_or_default();
        let message = format!("`{place}` grows without bound{cause}");
        Problem { is_error: true, message, place: Some(place.clone()), ..Problem::default() }
    });
    let dead = report.dead_transitions.iter().map(|transition| {
        let why = report.dropped_transitions.get(transition).map(|why| format!(": {why}")).unwrap_or_default();
        let message = format!("`{transition}` can never fire{why}");
        Problem { message, transition: Some(transition.clone()), ..Problem::default() }
    });
    let open = [
        (report.deadlock.is_none() && report.possible_deadlock_at.is_none(), "it can deadlock", "deadlock"),
        (report.bounded.is_none(), "every place has a bound", "bounded"),
    ];
    let open = open.into_iter().filter(|(is_open, ..)| *is_open).map(|(_, what, question)| Problem {
        message: format!("Whether {what} is unknown: {}", doubt(question)),
        ..Problem::default()
    });
    certain.chain(unbounded).chain(possible).chain(open).chain(dead).collect()
}

fn trace(Witness { trace, marking, earlier }: &Witness) -> Trace {
    let earlier_firings = trace.len() - earlier.len();
    let step = |(firings, marking): (usize, &Marking)| Step {
        fired: firings.checked_sub(1).map(|last| trace[last].clone()),
        marking: marking.clone(),
    };
    Trace { earlier_firings, steps: (earlier_firings..).zip(earlier.iter().chain([marking])).map(step).collect() }
}

fn ending(Witness { trace, marking, .. }: &Witness) -> String {
    let when = match trace.len() {
        0 => "at the start".into(),
        1 => "after 1 firing".into(),
        count => format!("after {count} firings"),
    };
    match marking.is_empty() {
        true => format!("{when}, with no token left"),
        false => format!("{when}, with tokens in {}", names(marking.keys())),
    }
}

fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    listed(&names.into_iter().map(String::as_str).collect::<Vec<_>>())
}
