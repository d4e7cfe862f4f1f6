//! From a net and its inputs to a job, for `flow run` and for the dashboard.

use super::equipment::Equipment;
use super::inputs;
use crate::budget::Budget;
use crate::planned::Venue;
use crate::programs::Shipper;
use anyhow::Result;
use gleaner_core::Encoded;
use gleaner_core::units::MIB;
use gleaner_flow::{Limits, Net, Run, Sources};
use gleaner_net::Link;
use gleaner_scheduler::bags::{Builtin, Flow, SENT_MARKING_BYTES_MAX, Start};
use std::sync::Arc;

pub const FIRINGS_DEFAULT: u64 = 1_000_000_000;
/// Millions of tokens.
const MARKING_BYTES_DEFAULT: u64 = 512 * MIB;

pub struct Workflow {
    sources: Sources,
    net: Arc<Net>,
    /// Each is `NAME=VALUE`.
    inputs: Vec<String>,
    pub memory_bytes: Option<u64>,
    pub firings_max: u64,
}

impl Workflow {
    pub fn compile(sources: Sources, inputs: Vec<String>) -> Result<Self> {
        let net = Arc::new(Net::compile(&sources)?);
        Ok(Self { sources, net, inputs, memory_bytes: None, firings_max: FIRINGS_DEFAULT })
    }

    /// Returns the job's bag, and leaves its inputs with the shipper. The link tells which Pythons to build.
    pub fn plan(self, shipper: &mut Shipper, link: Option<&Link>, budget: &Budget) -> Result<Encoded> {
        let Self { sources, net, inputs, memory_bytes, firings_max } = self;
        let marking_bytes_max = if shipper.venue == Venue::Grid { SENT_MARKING_BYTES_MAX } else { u64::MAX };
        let marking_bytes = memory_bytes.map_or(MARKING_BYTES_DEFAULT, |bytes| bytes / 2).min(marking_bytes_max);
        let limits = Limits { marking_bytes, firings: firings_max };
        let inputs = inputs::read(&net, &inputs, shipper, budget)?;
        // A missing input is found here, before anything is built or uploaded.
        let tokens = inputs.iter().map(|(name, given)| Ok((name.clone(), given.value(&net, name)?)));
        Run::start(net.clone(), tokens.collect::<Result<_>>()?, limits)?;

        let Equipment { shipments, actions, jobs } = Equipment::gather(&net, shipper, link, budget)?;
        for transition in net.graphs.iter().filter(|graph| !graph.is_shipped).flat_map(|graph| &graph.transitions) {
            if let Some(why) = &transition.why_dropped {
                shipper.note(format!("{}: {} can never fire: {why}", transition.location, transition.name));
            }
        }
        let start = Start::Net { sources, inputs, uses_relays: false };
        Ok(Encoded::new(&Builtin::Flow(Flow { start, limits, shipments, actions, jobs, timeout: None })))
    }
}
