//! The curve of an edge.

use super::layout::{Point, Size};
use std::f64::consts::FRAC_PI_2;

/// An edge meets a node squarely for this far, which leaves room for its arrowhead.
const APPROACH: f64 = 15.0;
/// In radians from the top or bottom of a circle. Further round, an edge would cross the caption.
const TURN_MAX: f64 = 0.7;
/// The share of a box's top or bottom that edges may meet.
const SIDE_USED: f64 = 0.9;

#[derive(Clone, Copy)]
pub enum Outline {
    Circle { radius: f64 },
    Box(Size),
}

/// SVG path data for a smooth curve from the outline of one node, past the bends, to that of another.
pub fn curve(from: (Point, Outline), bends: &[Point], to: (Point, Outline)) -> String {
    let [start, after_start] = leave(from, *bends.first().unwrap_or(&to.0));
    let [end, before_end] = leave(to, *bends.last().unwrap_or(&from.0));
    let controls = [&[after_start], bends, &[before_end]].concat();
    let show = |[x, y]: Point| format!("{x:.1},{y:.1}");
    let mut data = format!("M{}", show(start));
    for (index, &[x, y]) in controls.iter().enumerate() {
        let joint = controls.get(index + 1).map_or(end, |next| [x.midpoint(next[0]), y.midpoint(next[1])]);
        data += &format!(" Q{} {}", show([x, y]), show(joint));
    }
    data
}

/// Where an edge meets a node, and a point a little further out.
fn leave(([x, y], outline): (Point, Outline), towards: Point) -> [Point; 2] {
    let (across, down) = (towards[0] - x, towards[1] - y);
    // From -1 to 1, and different for each edge, so that their arrowheads stay apart.
    let slant = across.atan2(down.abs()) / FRAC_PI_2;
    let (sin, cos) = (slant * TURN_MAX).sin_cos();
    let [right, below] = match outline {
        Outline::Circle { radius } => [radius * sin, radius * cos],
        Outline::Box([width, height]) => [(across / width / 2.0).tanh() * width * SIDE_USED / 2.0, height / 2.0],
    };
    [0.0, APPROACH].map(|out| [x + right + out * sin, y + (below + out * cos).copysign(down)])
}
