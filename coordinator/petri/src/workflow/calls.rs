//! The tokens that a caller puts in a sub-net's inputs.

use crate::net::{Arc, ArcKind, Net, Place, Transition, Weight};
use gleaner_flow::Edge;

pub fn fill(mut net: Net, inputs: &[Edge]) -> Net {
    let mut arcs = Vec::new();
    inputs.iter().for_each(|input| net.places[input.place].tokens = 0);
    for &Edge { place, count } in inputs {
        match count {
            Some(count) => net.places[place].tokens += count,
            None => arcs.push(Arc { place, kind: ArcKind::Give, weight: Weight::Computed }),
        }
    }
    // A list of tokens is a fan-out like any other, from a transition that fires once.
    if !arcs.is_empty() {
        arcs.push(Arc { place: net.places.len(), kind: ArcKind::Take, weight: Weight::Fixed(1) });
        net.places.push(Place { name: "(call)".into(), tokens: 1, ..Place::default() });
        net.transitions.push(Transition { name: "(caller)".into(), arcs, ..Transition::default() });
    }
    net
}
