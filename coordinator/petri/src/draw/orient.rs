//! Chooses which edges point up the page, so that a drawing reads downwards in the order of firing.

use super::figure::Figure;
use crate::graph::Graph;
use crate::net::{ArcKind, Net};
use std::collections::VecDeque;

pub struct Orientation {
    /// For each edge. With these turned round, there is no cycle.
    pub points_up: Vec<bool>,
    /// About how many rows the edges cross in all, which is what a layout costs.
    pub rows_crossed: usize,
}

pub fn orient(net: &Net, figure: &Figure) -> Orientation {
    let mut successors = vec![Vec::new(); figure.nodes.len()];
    figure.edges.iter().for_each(|edge| successors[edge.from].push(edge.to as u32));
    let mut graph = Graph::default();
    successors.into_iter().for_each(|targets| graph.push_node(targets));
    let (rows, component) = (rows(net, figure), graph.components(figure.nodes.len()).of);
    let closes_a_loop =
        |from: usize, to: usize| component[from] == component[to] && (rows[to], to) < (rows[from], from);
    Orientation {
        points_up: figure.edges.iter().map(|edge| closes_a_loop(edge.from, edge.to)).collect(),
        rows_crossed: figure.edges.iter().map(|edge| rows[edge.from].abs_diff(rows[edge.to])).sum(),
    }
}

/// For each node, how soon a token could get there: to a place by any arc, and to a transition by all of them.
fn rows(net: &Net, figure: &Figure) -> Vec<usize> {
    let (nodes, places) = (figure.nodes.len(), net.places.len());
    let (mut successors, mut awaited) = (vec![Vec::new(); nodes], vec![0_usize; nodes]);
    for edge in figure.edges.iter().filter(|edge| edge.kind != ArcKind::Inhibit) {
        successors[edge.from].push(edge.to);
        awaited[edge.to] = if edge.to < places { 1 } else { awaited[edge.to] + 1 };
    }
    let is_start = |node: usize| awaited[node] == 0 || net.places.get(node).is_some_and(|place| place.tokens > 0);
    let mut queue: VecDeque<_> = (0..nodes).filter(|&node| is_start(node)).map(|node| (node, 0)).collect();
    let mut rows = vec![None; nodes];
    // No token gets to some parts of a net, and those start at their first node.
    let mut restarts = (0..nodes).map(|node| (node, 0));
    while let Some((node, row)) = queue.pop_front().or_else(|| restarts.next()) {
        if rows[node].is_some() {
            continue;
        }
        rows[node] = Some(row);
        for &next in &successors[node] {
            awaited[next] = awaited[next].saturating_sub(1);
            queue.extend((awaited[next] == 0).then_some((next, row + 1)));
        }
    }
    rows.into_iter().flatten().collect()
}
