//! `gleaner flow check`.

use crate::load::load_checking;
use crate::net::{Net, TOKENS_MAX};
use crate::{Goal, Limits, verify};
use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use gleaner_core::units::parse_memory;
use gleaner_core::{bad_input, machine};
use gleaner_flow::JobCommand;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner flow check pipeline.toml
  gleaner flow check pipeline.toml --tokens samples=3 --reach 'running>=2'
  gleaner flow check model.pnml --json --memory 2G

The exit status is 1 if the net can deadlock or grows without bound. An unknown answer is not a fault.")]
pub struct CheckArgs {
    /// A workflow (TOML), or a place/transition net in PNML
    net: PathBuf,
    /// Print one JSON object, with every trace and bound in full
    #[arg(long)]
    json: bool,
    /// Ask whether a marking such as 'a=1,b>=2' can be reached. Other places may hold anything
    #[arg(long, value_name = "MARKING")]
    reach: Option<String>,
    /// Start with N tokens in this place [default: as the net says, and 1 in an input]
    #[arg(long, value_name = "PLACE=N", value_parser = parse_tokens)]
    tokens: Vec<(String, u64)>,
    /// The most states to explore [default: 50000000, and far fewer once the net is seen to grow]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_states: Option<usize>,
    /// The most memory for the states [default: half of this machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    memory: Option<u64>,
}

impl CheckArgs {
    /// `check_job` knows the options of the built-in jobs.
    pub fn run(self, check_job: impl Fn(&JobCommand) -> Result<()>) -> Result<()> {
        let (mut net, subnets) = load_checking(&self.net, check_job)?;
        self.place_tokens(&mut net)?;
        let goal = self.reach.as_ref().map(|text| Goal::parse(text, &net)).transpose()?;
        let memory_bytes = self.memory.unwrap_or_else(machine::default_memory_bytes);
        let limits = Limits { states: self.max_states, memory_bytes, deadline: None };

        let mut report = verify(&net, goal.as_ref(), limits);
        report.subnets = subnets.iter().map(|subnet| verify(subnet, None, limits)).collect();
        let text = if self.json { serde_json::to_string(&report)? + "\n" } else { report.to_string() };
        // The exit status tells of a fault even if the reader has left.
        match io::stdout().lock().write_all(text.as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => return Err(error.into()),
            _ => {}
        }
        let faults = report.faults();
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        Ok(())
    }

    fn place_tokens(&self, net: &mut Net) -> Result<()> {
        for (name, tokens) in &self.tokens {
            let place = net.place_named(name).map_err(|problem| bad_input!("--tokens: {problem}"))?;
            let place = &mut net.places[place];
            // The compiler has dropped transitions on the grounds that such a place starts empty.
            if net.is_workflow && !place.is_input && place.tokens == 0 {
                return Err(bad_input!(
                    "--tokens: `{name}` always starts empty: name an input, or a place with tokens"
                ));
            }
            place.tokens = *tokens;
        }
        Ok(())
    }
}

fn parse_tokens(text: &str) -> Result<(String, u64), &'static str> {
    text.rsplit_once('=')
        .and_then(|(place, count)| Some((place.trim().to_owned(), count.trim().parse().ok()?)))
        .filter(|&(_, tokens)| tokens <= TOKENS_MAX)
        .ok_or("expected a place and a number of tokens, as in samples=3")
}
