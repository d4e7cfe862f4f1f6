//! The curve of an edge.

use super::layout::{Point, Size};

#[derive(Clone, Copy)]
pub enum Outline {
    Circle { radius: f64 },
    Box(Size),
}

/// SVG path data for a smooth curve from the outline of one node, past the bends, to that of another.
pub fn curve(from: (Point, Outline), bends: &[Point], to: (Point, Outline)) -> String {
    let start = leave(from, *bends.first().unwrap_or(&to.0));
    let end = leave(to, *bends.last().unwrap_or(&from.0));
    let show = |[x, y]: Point| format!("{x:.1},{y:.1}");
    let mut data = format!("M{}", show(start));
    for (index, &bend) in bends.iter().enumerate() {
        let joint = bends.get(index + 1).map_or(end, |next| [bend[0].midpoint(next[0]), bend[1].midpoint(next[1])]);
        data += &format!(" Q{} {}", show(bend), show(joint));
    }
    if bends.is_empty() { format!("{data} L{}", show(end)) } else { data }
}

/// Where an edge meets a node. That is on its top or bottom, which keeps it clear of what is beside the node.
fn leave(([x, y], outline): (Point, Outline), towards: Point) -> Point {
    let (across, down) = (towards[0] - x, towards[1] - y);
    // From -1 to 1, and never the same for two edges, so that their arrowheads stay apart.
    let slant = across.atan2(down.abs()) / std::f64::consts::FRAC_PI_2;
    match outline {
        Outline::Circle { radius } => [x + radius * slant.sin(), y + (radius * slant.cos()).copysign(down)],
        Outline::Box([width, height]) => {
            let reach = (slant * width / 2.0).abs().min(across.abs());
            [x + reach.copysign(across), y + (height / 2.0).copysign(down)]
        }
    }
}
