//! Where the nodes and edges go. Only this module knows dagre.

use super::figure::Figure;
use super::orient::orient;
use crate::net::Net;
use anyhow::{Context, Result, anyhow};
use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::{GraphLabel, LabelPos};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Ranker};
use gleaner_core::bad_input;
use std::thread;

/// Beyond these a layout takes minutes, and nobody could read it.
const NODES_MAX: usize = 2_000;
const ROWS_CROSSED_MAX: usize = 20_000;
/// The best choice of rows takes about the cube of the edges in time.
const EDGES_RANKED_BEST: usize = 700;
/// dagre recurses along paths.
const STACK_BYTES: usize = 64 << 20;
const MARGIN: f64 = 16.0;

pub type Point = [f64; 2];
/// Width and height.
pub type Size = [f64; 2];

pub struct Layout {
    pub size: Size,
    pub centres: Vec<Point>,
    pub routes: Vec<Route>,
}

pub struct Route {
    /// The points between the edge's two nodes.
    pub bends: Vec<Point>,
    pub label: Option<Point>,
}

pub fn lay_out(net: &Net, figure: &Figure, nodes: &[Size], labels: &[Size]) -> Result<Layout> {
    let orientation = orient(net, figure);
    if nodes.len() > NODES_MAX || orientation.rows_crossed > ROWS_CROSSED_MAX {
        return Err(bad_input!(
            "{} is too large to draw as SVG, with {} nodes and {} arcs: write DOT, and lay it out with Graphviz's sfdp",
            net.name,
            nodes.len(),
            labels.len()
        ));
    }
    if nodes.is_empty() {
        return Ok(Layout { size: [2.0 * MARGIN; 2], centres: Vec::new(), routes: Vec::new() });
    }
    thread::scope(|scope| {
        let work = || run_dagre(figure, &orientation.points_up, nodes, labels);
        let layout = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?.join();
        layout.map_err(|_| anyhow!("the layout failed"))?.context("the layout left out part of the net")
    })
}

fn run_dagre(figure: &Figure, points_up: &[bool], nodes: &[Size], labels: &[Size]) -> Option<Layout> {
    let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: false });
    for (node, &[width, height]) in nodes.iter().enumerate() {
        graph.set_node(node.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
    }
    let key = |number: usize| {
        let edge = &figure.edges[number];
        let (upper, lower) = if points_up[number] { (edge.to, edge.from) } else { (edge.from, edge.to) };
        [upper, lower, number].map(|it| it.to_string())
    };
    for (number, &[width, height]) in labels.iter().enumerate() {
        let [upper, lower, name] = key(number);
        let label = EdgeLabel { width, height, labelpos: LabelPos::Right, label_offset: 5.0, ..EdgeLabel::default() };
        graph.set_edge(upper, lower, Some(label), Some(&name));
    }
    let ranker = if labels.len() <= EDGES_RANKED_BEST { Ranker::NetworkSimplex } else { Ranker::TightTree };
    let (nodesep, edgesep, ranksep) = (24.0, 16.0, 56.0);
    let options =
        LayoutOptions { ranker, nodesep, edgesep, ranksep, marginx: MARGIN, marginy: MARGIN, ..Default::default() };
    dagre::layout(&mut graph, Some(options));

    let centre = |node: usize| graph.node(&node.to_string()).and_then(|node| Some([node.x?, node.y?]));
    let route = |number: usize| {
        let [upper, lower, name] = key(number);
        let edge = graph.edge(&upper, &lower, Some(&name))?;
        let [_, between @ .., _] = &edge.points[..] else { return None };
        let mut bends: Vec<_> = between.iter().map(|point| [point.x, point.y]).collect();
        if points_up[number] {
            bends.reverse();
        }
        Some(Route { bends, label: edge.x.zip(edge.y).map(Point::from) })
    };
    Some(Layout {
        size: graph.graph_label::<GraphLabel>().map(|whole| [whole.width, whole.height])?,
        centres: (0..nodes.len()).map(centre).collect::<Option<_>>()?,
        routes: (0..labels.len()).map(route).collect::<Option<_>>()?,
    })
}
