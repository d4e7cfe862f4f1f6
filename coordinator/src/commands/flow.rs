//! `gleaner flow`.

mod equipment;
mod inputs;
mod jobs;

use super::launch::{JobOptions, Target, job_name};
use crate::budget::Budget;
use crate::delivery::{Delivery, Places};
use crate::files::{InputFiles, Output};
use crate::planned::{PlannedJob, Venue};
use crate::programs::Shipper;
use anyhow::Result;
use clap::{Args, Subcommand};
use equipment::Equipment;
use gleaner_core::units::MIB;
use gleaner_core::{Encoded, Rules, bad_input, say};
use gleaner_flow::{Limits, Net, Run, Sources};
use gleaner_net::Link;
use gleaner_petri::{CheckArgs, DrawArgs};
use gleaner_scheduler::bags::{Builtin, Flow, Start};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

/// Millions of tokens. A grid's coordinator holds them for many jobs at once, and stores each.
const MARKING_BYTES_DEFAULT: u64 = 512 * MIB;
const GRID_MARKING_BYTES_MAX: u64 = 256 * MIB;

#[derive(Subcommand)]
pub enum FlowCommand {
    /// Fire a net until nothing is enabled
    Run(FlowRunArgs),
    /// Find a net's mistakes, deadlocks and bounds without running it
    Check(CheckArgs),
    /// Draw a net as Graphviz DOT or SVG
    Draw(DrawArgs),
}

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner flow run pipeline.toml --input raw=data.csv -o results
  gleaner flow run sweep.toml --input samples=runs/ --input limit=20")]
pub struct FlowRunArgs {
    /// The net's TOML file
    net: PathBuf,
    /// A token for an input place, or a parameter's value. A folder gives each of its files
    #[arg(short, long = "input", value_name = "NAME=VALUE")]
    inputs: Vec<String>,
    /// Keep the output places' files here, with an outputs.json [default: print the tokens]
    #[arg(short, long, value_name = "DIR", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Fail after this many firings, which ends a loop that never would
    #[arg(long, value_name = "N", default_value_t = 1_000_000_000)]
    max_firings: u64,
    #[command(flatten)]
    job: JobOptions,
}

impl FlowCommand {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Run(args) => {
                if args.net.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pnml")) {
                    return Err(bad_input!("a PNML net has nothing to run; `flow check` and `flow draw` read it"));
                }
                let sources = Sources::read(&args.net)?;
                let net = Arc::new(Net::compile(&sources)?);
                args.job.clone().run(
                    &args.output,
                    |path| Ok(Target::Parts(Delivery::Places(Places::create(path)?.into()))),
                    |link, budget| args.plan(sources, &net, link, budget),
                )
            }
            Self::Check(args) => {
                // Any other mistake, and a PNML file, is for the check itself.
                let net = Sources::read(args.net()).and_then(|sources| Net::compile(&sources));
                net.iter().try_for_each(jobs::check)?;
                args.run()
            }
            Self::Draw(args) => {
                let (drawing, mut output) = (args.drawing()?, Output::create(&args.output)?);
                output.write_all(drawing.as_bytes())?;
                Ok(output.publish()?)
            }
        }
    }
}

impl FlowRunArgs {
    fn plan(
        &self,
        sources: Sources,
        net: &Arc<Net>,
        link: Option<&Link>,
        budget: &Budget,
    ) -> Result<(PlannedJob, InputFiles)> {
        let mut shipper = Shipper::new(Venue::of(link), 0);
        let marking_bytes = self.job.memory.map_or(MARKING_BYTES_DEFAULT, |bytes| bytes / 2);
        let marking_bytes = if link.is_some() { marking_bytes.min(GRID_MARKING_BYTES_MAX) } else { marking_bytes };
        let limits = Limits { marking_bytes, firings: self.max_firings };
        let inputs = inputs::read(net, &self.inputs, &mut shipper, budget)?;
        // A missing input is found here, before anything is built or uploaded.
        let tokens = inputs.iter().map(|(name, given)| Ok((name.clone(), given.value(net, name)?)));
        Run::start(net.clone(), tokens.collect::<Result<_>>()?, limits)?;

        let Equipment { shipments, actions, jobs } = Equipment::gather(net, &mut shipper, link, budget)?;
        for transition in net.graphs.iter().filter(|graph| !graph.is_shipped).flat_map(|graph| &graph.transitions) {
            if let Some(why) = &transition.why_dropped {
                say!("{}: {} can never fire: {why}", transition.location, transition.name);
            }
        }
        let start = Start::Net { sources, inputs };
        let flow = Flow { start, limits, shipments, actions, jobs, timeout: None };
        let name = job_name("flow", std::slice::from_ref(&self.net));
        Ok(shipper.into_job(name, Encoded::new(&Builtin::Flow(flow)), Rules::default()))
    }
}
