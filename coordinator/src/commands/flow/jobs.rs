//! The built-in jobs that a net's transitions run, spelt as on the command line but without inputs and outputs.

use crate::budget::Budget;
use crate::commands::map_reduce::streaming_job;
use crate::commands::sort::OrderArgs;
use crate::commands::word_count::word_count;
use crate::map_reduce_plan::LinesJob;
use crate::programs::Shipper;
use anyhow::{Context, Result};
use clap::Parser;
use gleaner_core::{Needs, bad_input};
use gleaner_flow::{Action, JobCommand};
use gleaner_kernels::{Collation, Format, Procedure};
use gleaner_scheduler::bags::FlowJob;
use gleaner_steps::Computation;
use gleaner_streaming::{Disk, Invocation};

enum Job {
    Sort(Collation),
    WordCount,
    MapReduce(Box<Invocation>),
}

#[derive(Parser)]
#[command(disable_help_flag = true)]
struct SortWords {
    #[command(flatten)]
    order: OrderArgs,
}

/// For `flow check`.
pub fn check(command: &JobCommand) -> Result<()> {
    parse(command, Disk::Local).map(drop)
}

/// For a net from a browser.
pub fn check_foreign_job(command: &JobCommand) -> Result<()> {
    parse(command, Disk::Foreign).map(drop)
}

pub fn plan(command: &JobCommand, action: &Action, shipper: &mut Shipper, budget: &Budget) -> Result<FlowJob> {
    let (venue, disk) = (shipper.venue, if shipper.sent.is_some() { Disk::Foreign } else { Disk::Local });
    Ok(match parse(command, disk)? {
        Job::WordCount => word_count(venue, budget).job,
        Job::Sort(collation) => {
            let mut job = LinesJob::new(Computation::Sort(collation), true, false, venue, budget).job;
            let chunk_bytes_max = Procedure::partition_bytes_max(Format::Lines, budget.bytes_per_thread());
            job.layout.chunk_bytes = (job.layout.chunk_bytes / 4).min(chunk_bytes_max);
            job
        }
        Job::MapReduce(invocation) => {
            let needs = Needs { labels: action.needs.labels.clone(), ..Needs::default() };
            streaming_job(&invocation, &action.folder, needs, shipper, budget)
                .with_context(|| command.location.clone())?
        }
    })
}

fn parse(JobCommand { words, location }: &JobCommand, disk: Disk) -> Result<Job> {
    let parsed = match words.split_first().map(|(name, rest)| (name.as_str(), rest)) {
        Some(("wordcount", [])) => Ok(Job::WordCount),
        Some(("sort", _)) => match SortWords::try_parse_from(words) {
            Ok(sort) => sort.order.collation(Format::Lines).map(Job::Sort),
            Err(error) => Err(bad_input!(
                "{}",
                error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")
            )),
        },
        Some(("mapreduce", rest)) => {
            let unused_paths = ["--input=input".into(), "--output=output".into()];
            Invocation::parse(&[rest, &unused_paths].concat(), disk).and_then(|invocation| {
                match invocation.lines_per_map {
                    None if invocation.inputs.len() == 1 => Ok(Job::MapReduce(invocation.into())),
                    None => Err(bad_input!("it takes no --input")),
                    Some(_) => {
                        Err(bad_input!("NLineInputFormat is not supported in a net, where give_each does its work"))
                    }
                }
            })
        }
        _ => Err(bad_input!("expected sort, wordcount or mapreduce")),
    };
    parsed.map_err(|error| {
        bad_input!(
            "{location}: job `{}`: {error:#}. A job reads the transition's `input`, and gives `stdout`",
            words.join(" ")
        )
    })
}
