//! A count of what a run holds, for those who watch it. The instances of a sub-net are added up.

use std::sync::Arc;

use super::Run;
use crate::net::{Graph, Net};
use crate::value::{Value, shortened};

const SAMPLES_MAX: usize = 5;

pub struct Census {
    pub net: Arc<Net>,
    /// For the first of the net's graphs.
    pub graphs: Vec<GraphCensus>,
}

pub struct GraphCensus {
    pub instances: u64,
    pub places: Vec<PlaceCensus>,
    pub transitions: Vec<TransitionCensus>,
}

#[derive(Default)]
pub struct PlaceCensus {
    /// Without those that a firing has taken.
    pub tokens: u64,
    samples: Vec<Value>,
}

#[derive(Default)]
pub struct TransitionCensus {
    /// Those that have given their tokens.
    pub firings: u64,
    /// Firings that hold their tokens and are not yet tasks.
    pub bound: u64,
    /// Those that have not ended.
    pub tasks: Vec<u64>,
}

impl Run {
    /// Takes graphs in order, as long as their places and transitions come to at most `nodes_max`.
    pub fn census(&self, nodes_max: usize) -> Census {
        let mut nodes = 0;
        let counted = self.net.graphs.iter().take_while(|graph| {
            nodes += graph.places.len() + graph.transitions.len();
            nodes <= nodes_max
        });
        let mut graphs: Vec<_> =
            counted.zip(&self.fired).map(|(graph, fired)| GraphCensus::new(graph, fired)).collect();
        for instance in self.instances.values() {
            let Some(graph) = graphs.get_mut(instance.graph) else { continue };
            graph.instances += 1;
            for (place, marking) in graph.places.iter_mut().zip(&instance.places) {
                place.tokens += marking.len() as u64;
                let room = SAMPLES_MAX - place.samples.len();
                place.samples.extend(marking.iter().take(room).map(|(_, token)| token.value.clone()));
            }
        }
        for queue in &self.bound {
            if let Some(first) = queue.front()
                && let Some(graph) = graphs.get_mut(first.firing.graph)
            {
                graph.transitions[first.firing.transition].bound = queue.len() as u64;
            }
        }
        for (number, task) in &self.tasks {
            if let Some(graph) = graphs.get_mut(task.firing.graph) {
                graph.transitions[task.firing.transition].tasks.push(*number);
            }
        }
        Census { net: self.net.clone(), graphs }
    }
}

impl GraphCensus {
    fn new(graph: &Graph, fired: &[u64]) -> Self {
        let places = graph.places.iter().map(|_| PlaceCensus::default()).collect();
        let transitions = fired.iter().map(|&firings| TransitionCensus { firings, ..Default::default() }).collect();
        Self { instances: 0, places, transitions }
    }
}

impl PlaceCensus {
    /// Its oldest tokens in short, unless they are plain.
    pub fn samples(&self) -> Vec<String> {
        self.samples.iter().filter(|value| **value != Value::Null).map(shortened).collect()
    }
}
