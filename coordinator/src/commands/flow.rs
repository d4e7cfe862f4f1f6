//! `gleaner flow`.

mod equipment;
mod inputs;
mod jobs;
mod plan;

use super::launch::{JobOptions, Target, job_name};
use crate::delivery::{Delivery, Places};
use crate::files::Output;
use crate::planned::Venue;
use crate::programs::Shipper;
use anyhow::Result;
use clap::{Args, Subcommand};
use gleaner_core::{Rules, bad_input};
use gleaner_flow::Sources;
use gleaner_petri::{CheckArgs, DrawArgs};
pub use jobs::check_foreign_job;
pub use plan::Workflow;
use std::io::Write;
use std::path::PathBuf;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  gleaner flow check pipeline.toml
  gleaner flow run pipeline.toml --input raw=data.csv -o results")]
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
    #[arg(long, value_name = "N", default_value_t = plan::FIRINGS_DEFAULT)]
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
                let mut workflow = Workflow::compile(Sources::read(&args.net)?, args.inputs)?;
                (workflow.memory_bytes, workflow.firings_max) = (args.job.memory, args.max_firings);
                args.job.run(
                    &args.output,
                    |path| Ok(Target::Parts(Delivery::Places(Places::create(path)?.into()))),
                    |link, budget| {
                        let mut shipper = Shipper::new(Venue::of(link), 0);
                        let bag = workflow.plan(&mut shipper, link, budget)?;
                        Ok(shipper.into_job(job_name("flow", &[args.net]), bag, Rules::default()))
                    },
                )
            }
            Self::Check(args) => args.run(jobs::check),
            Self::Draw(args) => {
                let (drawing, mut output) = (args.drawing()?, Output::create(&args.output)?);
                output.write_all(drawing.as_bytes())?;
                Ok(output.publish()?)
            }
        }
    }
}
