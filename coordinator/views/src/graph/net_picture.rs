//! The structure of one net, as the editor and the job page draw it.

use gleaner_flow::{Edge, Graph, Place, Transition};
use serde::Serialize;
use std::collections::BTreeMap;
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct NetPicture {
    pub places: Vec<PlacePicture>,
    pub transitions: Vec<TransitionPicture>,
    /// At most one of each kind joins a place and a transition.
    pub arcs: Vec<ArcPicture>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct PlacePicture {
    pub name: String,
    #[serde(rename = "type")]
    pub token_type: String,
    pub is_input: bool,
    pub is_output: bool,
    /// In the initial marking.
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct TransitionPicture {
    pub name: String,
    /// What it runs, in a few words. Empty if it runs nothing.
    pub label: String,
    pub guard: Option<String>,
    /// Why it can never fire.
    pub why_dropped: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct ArcPicture {
    pub place: String,
    pub transition: String,
    pub kind: ArcKind,
    /// Null if it depends on tokens or parameters.
    pub weight: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ArcKind {
    Take,
    Read,
    Give,
}

impl NetPicture {
    pub fn of(graph: &Graph) -> Self {
        Self {
            places: graph.places.iter().map(place).collect(),
            transitions: graph.transitions.iter().map(transition).collect(),
            arcs: graph.transitions.iter().flat_map(|transition| arcs(graph, transition)).collect(),
        }
    }
}

fn place(place: &Place) -> PlacePicture {
    PlacePicture {
        name: place.name.clone(),
        token_type: place.kind.to_string(),
        is_input: place.is_input,
        is_output: place.is_output,
        tokens: place.tokens.len() as u64,
    }
}

fn transition(transition: &Transition) -> TransitionPicture {
    let Transition { name, label, guard, why_dropped, .. } = transition;
    TransitionPicture {
        name: name.clone(),
        label: label.clone(),
        guard: guard.clone(),
        why_dropped: why_dropped.clone(),
    }
}

fn arcs(graph: &Graph, transition: &Transition) -> impl Iterator<Item = ArcPicture> {
    let Transition { takes, reads, gives, .. } = transition;
    let mut weights = BTreeMap::new();
    for (kind, edges) in [(ArcKind::Take, takes), (ArcKind::Read, reads), (ArcKind::Give, gives)] {
        for &Edge { place, count } in edges {
            let weight = weights.entry((kind, place)).or_insert(Some(0_u64));
            *weight = weight.zip(count).map(|(sum, count)| sum.saturating_add(count));
        }
    }
    weights.into_iter().map(|((kind, place), weight)| ArcPicture {
        place: graph.places[place].name.clone(),
        transition: transition.name.clone(),
        kind,
        weight,
    })
}
