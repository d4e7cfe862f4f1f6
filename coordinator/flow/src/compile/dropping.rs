//! Finds the transitions that can never fire.

use crate::net::{Graph, Transition};

pub fn drop_dead_transitions(graph: &mut Graph) {
    let mut is_marked: Vec<_> = graph.places.iter().map(|place| place.is_input || !place.tokens.is_empty()).collect();
    // Each transition waits at one place that it needs, and is looked at again when that can be marked.
    let mut waiting = vec![Vec::new(); graph.places.len()];
    let mut unchecked: Vec<_> = graph.transitions.iter().filter(|it| it.why_dropped.is_none()).collect();
    while let Some(transition) = unchecked.pop() {
        if let Some(place) = lacking(transition, &is_marked) {
            waiting[place].push(transition);
            continue;
        }
        for edge in transition.gives.iter().filter(|edge| edge.count != Some(0)) {
            is_marked[edge.place] = true;
            unchecked.append(&mut waiting[edge.place]);
        }
    }
    for (index, transition) in graph.transitions.iter_mut().enumerate() {
        if let Some(place) = lacking(transition, &is_marked) {
            let reason = format!("nothing ever puts a token in `{}`", graph.places[place].name);
            transition.why_dropped.get_or_insert(reason);
        }
        if transition.why_dropped.is_some() {
            graph.dropped.push(index);
        }
    }
}

/// A weight that depends on data may be 0, and then needs no token.
fn lacking(transition: &Transition, is_marked: &[bool]) -> Option<usize> {
    let needed = transition.takes.iter().chain(&transition.reads).filter(|edge| edge.count > Some(0));
    needed.map(|edge| edge.place).find(|place| !is_marked[*place])
}
