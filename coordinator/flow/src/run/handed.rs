//! Both ends of a sub-net that is handed to a relay: the call and its results, and the run between them.

use anyhow::{Context, Error, Result, anyhow, ensure};
use std::sync::Arc;

use super::batch::Start;
use super::results::Outcome;
use super::{Limits, ROOT, Run};
use crate::handing::Call;
use crate::inputs::Input;
use crate::net::{Graph, Net};
use crate::rule::Output;
use crate::value::Value;

impl Run {
    /// A run whose root is an instance of the called graph.
    pub fn answer(net: Arc<Net>, call: Call, limits: Limits) -> Result<Self> {
        let graph = net.graphs.get(call.graph).context("the net has no such sub-net")?;
        let has_places = call.places.iter().all(|(place, _)| *place < graph.places.len());
        ensure!(has_places && call.parameters.len() == graph.parameters.len(), "the call does not fit {}", graph.name);
        let mut start = Start::new(graph);
        for (parameter, value) in call.parameters.into_iter().enumerate() {
            start.set(Input::Parameter(parameter), value).map_err(Error::msg)?;
        }
        for (place, tokens) in call.places {
            start.set_all(place, tokens).map_err(Error::msg)?;
        }
        start.add_defaults();
        let mut run = Self::empty(net.clone(), limits);
        run.check_room(&net, call.graph, &start.batch)?;
        run.instantiate(&net, call.graph, start, None);
        Ok(run)
    }

    /// The tokens of each of the root's output places.
    pub fn outputs(&self) -> Vec<Vec<Value>> {
        let graph = &self.net.graphs[self.instances[&ROOT].graph];
        output_places(graph).map(|place| self.tokens(place).cloned().collect()).collect()
    }
}

impl Outcome {
    /// `returned` is what [`Run::outputs`] gave, if the relay is honest.
    pub fn add_returned(&mut self, graph: &Graph, outputs: &[Output], returned: Vec<Vec<Value>>) -> Result<()> {
        ensure!(
            returned.len() == output_places(graph).count(),
            "a relay returned other places than {} has",
            graph.name
        );
        let mut places = vec![Vec::new(); graph.places.len()];
        for (place, tokens) in output_places(graph).zip(returned) {
            let (name, kind) = (&graph.places[place].name, &graph.places[place].kind);
            let admitted = tokens.into_iter().map(|token| kind.admit(token).map(|(value, _)| value));
            places[place] = admitted.collect::<Result<_, _>>().map_err(|problem| {
                anyhow!("a relay returned a wrong token for `{name}` of {}: {problem}", graph.name)
            })?;
        }
        outputs.iter().for_each(|output| self.add(output.value(graph, places[output.place()].iter())));
        Ok(())
    }
}

fn output_places(graph: &Graph) -> impl Iterator<Item = usize> {
    (0..graph.places.len()).filter(|place| graph.places[*place].is_output)
}
