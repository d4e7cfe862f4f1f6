//! Which net a job runs, and the tokens that it starts with.

use super::{FlowJob, MapReducePlan, files};
use anyhow::{Context, Result};
use gleaner_core::Block;
use gleaner_flow::{File, Net, Sources, Value};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Start {
    Net { sources: Sources, inputs: Vec<(String, Given)> },
    MapReduce(MapReducePlan),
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
        match self {
            Self::Net { sources, .. } => {
                Some(Net::compile(sources)?).filter(|net| !net.graphs[0].is_shipped).context("the net has no text")
            }
            Self::MapReduce(_) => Net::compile(&Sources::mapreduce()),
        }
    }

    pub(super) fn tokens(&self, net: &Net, jobs: &[FlowJob], blocks: &[Block]) -> Result<Vec<(String, Value)>> {
        let tokens = match self {
            Self::MapReduce(plan) => plan.tokens(&jobs.first().context("the job has no plan")?.layout)?,
            Self::Net { inputs, .. } => {
                inputs.iter().map(|(name, given)| Ok((name.clone(), given.value(net, name)?))).collect::<Result<_>>()?
            }
        };
        tokens.iter().try_for_each(|(_, value)| files::check_inputs(value, blocks))?;
        Ok(tokens)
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
