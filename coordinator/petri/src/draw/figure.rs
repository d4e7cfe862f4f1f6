//! What a drawing shows, whichever format it is written in.

use crate::net::{ArcKind, Net, Place, Transition, Weight};
use unicode_width::UnicodeWidthChar;

/// In columns of text.
const LINE_WIDTH_MAX: usize = 44;
const DOTS_MAX: u64 = 3;

/// Places come first among the nodes, then transitions.
pub struct Figure {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub struct Node {
    pub shape: Shape,
    pub name: String,
    /// The lines under the name.
    pub details: Vec<String>,
    pub fill: &'static str,
}

pub enum Shape {
    /// `tokens` goes inside, and the name beside it. An output has a double ring.
    Circle {
        tokens: String,
        is_output: bool,
    },
    Box {
        is_dashed: bool,
    },
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: ArcKind,
    pub label: Option<String>,
    /// Its weight depends on data.
    pub is_bold: bool,
}

impl Figure {
    pub fn of(net: &Net) -> Self {
        let nodes = net.places.iter().map(circle).chain(net.transitions.iter().map(rectangle)).collect();
        let mut edges = Vec::new();
        for (node, transition) in (net.places.len()..).zip(&net.transitions) {
            for arc in &transition.arcs {
                let (from, to) = if arc.kind == ArcKind::Give { (node, arc.place) } else { (arc.place, node) };
                let label = match arc.weight {
                    Weight::Fixed(1) => None,
                    Weight::Fixed(weight) => Some(weight.to_string()),
                    Weight::Computed => Some("n".into()),
                };
                edges.push(Edge { from, to, kind: arc.kind, label, is_bold: arc.weight == Weight::Computed });
            }
        }
        Self { nodes, edges }
    }
}

impl Node {
    pub fn lines(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.details)
    }
}

fn circle(place: &Place) -> Node {
    let (role, fill) = match (place.is_input, place.is_output) {
        (true, true) => (Some("input and output"), "#d8f0d8"),
        (true, false) => (Some("input"), "#d8f0d8"),
        (false, true) => (Some("output"), "#ffe7c2"),
        (false, false) => (None, "#ffffff"),
    };
    let tokens = match place.tokens {
        few @ 0..=DOTS_MAX => "●".repeat(few as usize),
        many => many.to_string(),
    };
    let details = place.token_type.as_deref().into_iter().chain(role).map(shortened).collect();
    Node { shape: Shape::Circle { tokens, is_output: place.is_output }, name: place.name.clone(), details, fill }
}

fn rectangle(transition: &Transition) -> Node {
    let is_dropped = transition.dropped.is_some();
    let guard = transition.guard.iter().map(|guard| format!("[{}]", shortened(guard)));
    let action = transition.action.as_deref().map(shortened);
    Node {
        shape: Shape::Box { is_dashed: is_dropped },
        name: transition.name.clone(),
        details: guard.chain(action).chain(is_dropped.then(|| "never fires".into())).collect(),
        fill: if is_dropped { "#f2f2f2" } else { "#e3ecfa" },
    }
}

fn shortened(text: &str) -> String {
    let mut width = 0;
    let cut = text.find(|character: char| {
        width += character.width().unwrap_or(0);
        width > LINE_WIDTH_MAX
    });
    cut.map_or_else(|| text.into(), |cut| format!("{}…", &text[..cut]))
}
