//! Writes Graphviz's language.

use super::figure::{Edge, Figure, Node, Shape};
use crate::net::{ArcKind, Net};
use crate::wording::one_line;

pub fn to_dot(net: &Net) -> String {
    let figure = Figure::of(net);
    let nodes = figure.nodes.iter().enumerate().map(|(number, it)| format!("  n{number} [{}];\n", node(it)));
    let edges = figure.edges.iter().map(|it| format!("  n{} -> n{}{};\n", it.from, it.to, edge(it)));
    let font = "fontname=\"Helvetica\"";
    let defaults = format!("  node [{font}, fontsize=12, style=filled];\n  edge [{font}, fontsize=11];\n");
    format!("digraph {} {{\n{defaults}{}}}\n", quoted([&net.name]), nodes.chain(edges).collect::<String>())
}

/// Graphviz does not make room for a label beside a node, so here a place's name goes inside it.
fn node(node: &Node) -> String {
    let (tokens, outline) = match &node.shape {
        Shape::Circle { tokens, is_output } => {
            let shape = if *is_output { "doublecircle" } else { "circle" };
            (Some(tokens).filter(|tokens| !tokens.is_empty()), format!("shape={shape}, margin=0.02"))
        }
        Shape::Box { is_dashed: true } => (None, "shape=box, style=\"filled,dashed\"".into()),
        Shape::Box { is_dashed: false } => (None, "shape=box".into()),
    };
    let label = quoted(node.lines().chain(tokens));
    format!("label={label}, {outline}, fillcolor=\"{}\"", node.fill)
}

fn edge(edge: &Edge) -> String {
    let style = match edge.kind {
        ArcKind::Take | ArcKind::Give => None,
        ArcKind::Read => Some("style=dashed, arrowhead=none".into()),
        ArcKind::Inhibit => Some("arrowhead=odot".into()),
    };
    let label = edge.label.as_ref().map(|label| format!("label={}", quoted([label])));
    let attributes: Vec<_> =
        [style, label, edge.is_bold.then(|| "penwidth=2.2".into())].into_iter().flatten().collect();
    if attributes.is_empty() { String::new() } else { format!(" [{}]", attributes.join(", ")) }
}

/// Graphviz would expand `\N` and `&lt;` even between quotes.
fn quoted<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let escape = |line: &String| one_line(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.into_iter().map(escape).collect::<Vec<_>>().join("\\n"))
}
