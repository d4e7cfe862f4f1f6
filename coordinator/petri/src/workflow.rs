//! A workflow with its values left out.

mod calls;

use crate::net::{Arc, ArcKind, Net, Place, Transition, Weight};
use crate::wording::one_line;
use anyhow::Result;
use gleaner_flow::{self as flow, JobCommand, Kind, Runs, Sources};
use std::collections::HashSet;
use std::path::Path;

/// `content` is what has already been read from the path.
pub fn read(path: &Path, content: &[u8], check_job: impl Fn(&JobCommand) -> Result<()>) -> Result<(Net, Vec<Net>)> {
    // A pipe cannot be read again.
    let sources = match path.is_file() {
        true => Sources::read(path)?,
        false => Sources::from_texts(&[(&path.to_string_lossy(), &String::from_utf8_lossy(content))])?,
    };
    let workflow = flow::Net::compile(&sources)?;
    workflow.jobs.iter().try_for_each(check_job)?;
    Ok(without_values(&workflow))
}

/// The workflow's own net, and the user's sub-nets that it calls.
pub fn without_values(workflow: &flow::Net) -> (Net, Vec<Net>) {
    (net(&workflow.graphs[0]), subnets(&workflow.graphs))
}

/// Each of the user's files once for each way in which it is called.
fn subnets(graphs: &[flow::Graph]) -> Vec<Net> {
    let (mut nets, mut seen_callers, mut seen_calls) = (Vec::new(), HashSet::new(), HashSet::new());
    for graph in graphs.iter().filter(|graph| seen_callers.insert(&graph.name)) {
        let user_net =
            |runs| if let Runs::Net(it) = runs { Some(&graphs[it]).filter(|it| !it.is_shipped) } else { None };
        let callees = graph.transitions.iter().filter_map(|it| Some((it.sub_net_inputs(), user_net(it.runs)?)));
        for (inputs, callee) in callees {
            if seen_calls.insert((&callee.name, inputs.clone())) {
                nets.push(calls::fill(net(callee), &inputs));
            }
        }
    }
    nets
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
