//! Which net a job runs, and the tokens that it starts with.

use super::{FlowJob, MapReducePlan, files};
use anyhow::{Context, Result, ensure};
use gleaner_core::Block;
use gleaner_flow::{Call, File, Limits, Net, Run, Sources, Value};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub enum Start {
    Net {
        sources: Sources,
        inputs: Vec<(String, Given)>,
        /// Otherwise `relay` is ignored. A grid sets it as it takes the job.
        uses_relays: bool,
    },
    MapReduce(MapReducePlan),
    /// One firing's instance, on the relay that it was handed to.
    SubNet {
        sources: Sources,
        call: Call,
    },
}

/// One token for an input place, or a parameter's value.
#[derive(Serialize, Deserialize)]
pub enum Given {
    Text(String),
    File(File),
    Files(Vec<File>),
}

impl Start {
    pub(super) fn compile(&self) -> Result<Net> {
        let (Self::Net { sources, .. } | Self::SubNet { sources, .. }) = self else {
            return Net::compile(&Sources::mapreduce());
        };
        let mut net = Net::compile(sources)?;
        ensure!(!net.graphs[0].is_shipped, "the net has no text");
        if let Self::Net { uses_relays: true, .. } = self {
            net.hand_to_relays();
        }
        Ok(net)
    }

    pub(super) fn run(&self, net: Arc<Net>, jobs: &[FlowJob], blocks: &[Block], limits: Limits) -> Result<Run> {
        let tokens = match self {
            Self::SubNet { call, .. } => {
                let mut call = call.clone();
                call.values_mut().try_for_each(|value| files::check_inputs(value, blocks))?;
                return Run::answer(net, call, limits);
            }
            Self::MapReduce(plan) => plan.tokens(&jobs.first().context("the job has no plan")?.layout)?,
            Self::Net { inputs, .. } => inputs
                .iter()
                .map(|(name, given)| Ok((name.clone(), given.value(&net, name)?)))
                .collect::<Result<_>>()?,
        };
        tokens.iter().try_for_each(|(_, value)| files::check_inputs(value, blocks))?;
        Run::start(net, tokens, limits)
    }
}

impl Given {
    pub fn value(&self, net: &Net, name: &str) -> Result<Value> {
        Ok(match self {
            Self::Text(text) => net.parse_input(name, text)?,
            Self::File(file) => file.clone().into(),
            Self::Files(files) => Value::list(files.iter().cloned()),
        })
    }
}
