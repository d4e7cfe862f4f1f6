//! Writes SVG.

use super::figure::{Edge, Figure, Node, Shape};
use super::layout::{Point, Size, lay_out};
use super::path::{Outline, curve};
use crate::net::{ArcKind, Net};
use crate::wording::one_line;
use anyhow::Result;
use unicode_width::UnicodeWidthStr;

/// The font is monospaced, so that a text's width is known without the font. Its size is 12.
const COLUMN_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 15.0;
/// From the middle of a line down to its baseline.
const BASELINE: f64 = 4.0;
const PADDING: f64 = 7.0;
const RADIUS: f64 = 17.0;
const RING_GAP: f64 = 3.5;

const FONT: &str = r#"font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12""#;
const MARKERS: &str = r##"<defs>
<marker id="arrow" viewBox="0 0 10 8" refX="10" refY="4" markerWidth="10" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path d="M0,0 L10,4 L0,8 z" fill="#333"/></marker>
<marker id="ring" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="10" markerHeight="10" markerUnits="userSpaceOnUse" orient="auto"><circle cx="5" cy="5" r="4" fill="white" stroke="#333"/></marker>
</defs>"##;

pub fn to_svg(net: &Net) -> Result<String> {
    let figure = Figure::of(net);
    let rooms: Vec<_> = figure.nodes.iter().map(room).collect();
    let labels: Vec<_> = figure.edges.iter().map(|edge| text_size(edge.label.iter())).collect();
    let layout = lay_out(net, &figure, &rooms, &labels)?;

    let [width, height] = layout.size.map(f64::ceil);
    let size = format!(r#"width="{width}" height="{height}""#);
    let mut parts = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" {FONT}>"#),
        format!("<title>{}</title>", escaped(&net.name)),
        MARKERS.into(),
        format!(r#"<rect {size} fill="white"/>"#),
    ];
    let end = |node: usize| (layout.centres[node], outline(&figure.nodes[node]));
    for (edge, route) in figure.edges.iter().zip(&layout.routes) {
        parts.push(arc(edge, &curve(end(edge.from), &route.bends, end(edge.to))));
        parts.extend(edge.label.iter().zip(route.label).map(|(label, at)| text(at, "middle", "", label)));
    }
    parts.extend(figure.nodes.iter().zip(&layout.centres).map(|(it, &centre)| node(it, centre)));
    Ok(parts.join("\n") + "\n</svg>\n")
}

fn arc(edge: &Edge, path: &str) -> String {
    let style = match edge.kind {
        ArcKind::Take | ArcKind::Give => r#"marker-end="url(#arrow)""#,
        ArcKind::Read => r#"stroke-dasharray="5 4""#,
        ArcKind::Inhibit => r#"marker-end="url(#ring)""#,
    };
    let width = if edge.is_bold { 2.2 } else { 1.0 };
    format!(r##"<path d="{path}" fill="none" stroke="#333" stroke-width="{width}" {style}/>"##)
}

fn node(node: &Node, [x, y]: Point) -> String {
    let paint = format!(r##"fill="{}" stroke="#333""##, node.fill);
    let body = match &node.shape {
        Shape::Circle { tokens, is_output } => {
            let radius = radius(tokens);
            let circle = |radius: f64| format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}" {paint}/>"#);
            let ring = if *is_output { circle(radius - RING_GAP) } else { String::new() };
            let tokens = if tokens.is_empty() { String::new() } else { text([x, y], "middle", "", tokens) };
            circle(radius) + &ring + &tokens + &caption(node, [x + radius + PADDING, y], "start")
        }
        Shape::Box { is_dashed } => {
            let [width, height] = room(node);
            let corner = format!(r#"x="{:.1}" y="{:.1}""#, x - width / 2.0, y - height / 2.0);
            let dashes = if *is_dashed { r#" stroke-dasharray="4 3""# } else { "" };
            format!(r#"<rect {corner} width="{width:.1}" height="{height:.1}" {paint}{dashes}/>"#)
                + &caption(node, [x, y], "middle")
        }
    };
    format!("<g>{body}</g>")
}

fn caption(node: &Node, [x, middle]: Point, anchor: &str) -> String {
    let top = middle - LINE_HEIGHT * node.details.len() as f64 / 2.0;
    let line = |(row, content): (usize, &String)| {
        let style = if row == 0 { r#" font-weight="bold""# } else { r##" fill="#444""## };
        text([x, top + LINE_HEIGHT * row as f64], anchor, style, content)
    };
    node.lines().enumerate().map(line).collect()
}

fn text([x, y]: Point, anchor: &str, style: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{:.1}" text-anchor="{anchor}"{style}>{}</text>"#, y + BASELINE, escaped(content))
}

fn escaped(text: &str) -> String {
    one_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn outline(node: &Node) -> Outline {
    match &node.shape {
        Shape::Circle { tokens, .. } => Outline::Circle { radius: radius(tokens) },
        Shape::Box { .. } => Outline::Box(room(node)),
    }
}

/// The space that a node takes. A circle has as much on its left as its caption needs on its right, to be in the middle.
fn room(node: &Node) -> Size {
    let [width, height] = text_size(node.lines());
    match &node.shape {
        Shape::Circle { tokens, .. } => [2.0 * (radius(tokens) + PADDING + width), height.max(2.0 * radius(tokens))],
        Shape::Box { .. } => [width + 3.0 * PADDING, height + 2.0 * PADDING],
    }
}

fn radius(tokens: &str) -> f64 {
    RADIUS.max(tokens.width() as f64 * COLUMN_WIDTH / 2.0 + RING_GAP)
}

fn text_size<'a>(lines: impl Iterator<Item = &'a String>) -> Size {
    lines.fold([0.0; 2], |[width, height], line| [width.max(line.width() as f64 * COLUMN_WIDTH), height + LINE_HEIGHT])
}
