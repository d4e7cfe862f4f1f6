//! A workflow with its values left out.

use crate::net::{Arc, ArcKind, Net, Place, Transition, Weight};
use crate::wording::one_line;
use anyhow::Result;
use gleaner_flow::{self as flow, Kind, Sources};
use std::collections::HashSet;
use std::path::Path;

pub fn read(path: &Path) -> Result<(Net, Vec<Net>)> {
    let compiled = flow::Net::compile(&Sources::read(path)?)?;
    let mut seen = HashSet::new();
    let subnets = compiled.graphs[1..].iter().filter(|graph| !graph.is_shipped && seen.insert(&graph.name));
    Ok((net(&compiled.graphs[0]), subnets.map(net).collect()))
}

fn net(graph: &flow::Graph) -> Net {
    Net {
        name: one_line(&graph.name),
        places: graph.places.iter().map(place).collect(),
        transitions: graph.transitions.iter().map(transition).collect(),
        is_workflow: true,
    }
}

fn place(place: &flow::Place) -> Place {
    Place {
        name: one_line(&place.name),
        id: None,
        tokens: if place.is_required { 1 } else { place.tokens.len() as u64 },
        token_type: (!matches!(place.kind, Kind::Token | Kind::Any)).then(|| place.kind.to_string()),
        is_input: place.is_input,
        is_output: place.is_output,
    }
}

fn transition(transition: &flow::Transition) -> Transition {
    let flow::Transition { takes, reads, gives, .. } = transition;
    let arcs = [(ArcKind::Take, takes), (ArcKind::Read, reads), (ArcKind::Give, gives)].map(|(kind, edges)| {
        let weight = |edge: &flow::Edge| edge.count.map_or(Weight::Computed, Weight::Fixed);
        edges.iter().map(move |edge| Arc { place: edge.place, kind, weight: weight(edge) })
    });
    Transition {
        name: one_line(&transition.name),
        guard: transition.guard.as_deref().map(one_line),
        action: (!transition.label.is_empty()).then(|| one_line(&transition.label)),
        arcs: arcs.into_iter().flatten().collect(),
        dropped: transition.why_dropped.as_deref().map(one_line),
    }
}
