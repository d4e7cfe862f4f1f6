//! `gleaner sort`.

use super::launch::{JobOptions, Target};
use crate::files::{Output, read_inputs};
use crate::planned::{PlannedJob, Venue};
use crate::sort_plan;
use anyhow::Result;
use clap::{Args, ValueEnum};
use gleaner_core::bad_input;
use gleaner_kernels::{Format, Splitters};
use gleaner_scheduler::bags::Tournament;
use std::path::PathBuf;

/// The paper's choice.
const TOURNAMENT_BLOCKS: u32 = 8;

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner sort names.txt -o sorted.txt
  gleaner sort logs/ old.log.gz -o all.log.zst --memory 2G
  gleaner sort keys.bin -o keys.bin --format u64")]
pub struct SortArgs {
    /// Files and folders, or - for standard input. Names that end in .gz or .zst are decompressed
    #[arg(value_name = "IN", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// The file to write, or - for standard output. It may be one of the inputs, and may end in .gz or .zst
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// lines (in byte order), u64, i64, f64 (little-endian) or record:LENGTH:KEYLENGTH
    #[arg(long, default_value = "lines")]
    format: Format,
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    plan: Plan,
    /// How many blocks to sort apart [default: 8 for a tournament, otherwise by size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Splitters::BUCKETS_MAX)))]
    blocks: Option<u32>,
    #[command(flatten)]
    job: JobOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Plan {
    /// Sample, partition, and sort each part
    Auto,
    /// Sort each block, then merge every pair of blocks
    Tournament,
}

impl SortArgs {
    pub fn run(self) -> Result<()> {
        let Self { inputs, output, format, plan, blocks, job } = self;
        if plan == Plan::Tournament && blocks > Some(Tournament::BLOCKS_MAX) {
            let limit = Tournament::BLOCKS_MAX;
            return Err(bad_input!(
                "a tournament takes at most {limit} blocks, because it merges every pair; use --plan auto"
            ));
        }
        let first = inputs[0].file_name().unwrap_or(inputs[0].as_os_str()).display();
        let name = format!("sort {first}{}", if inputs.len() > 1 { " ..." } else { "" });
        job.run(
            &output,
            |path| Output::create(path).map(Target::Joined),
            |link, budget| {
                let venue = Venue::of(link);
                let (input, files) = read_inputs(&inputs, format, budget)?;
                let planned = match plan {
                    Plan::Auto => sort_plan::sample_sort(format, input, blocks, venue, budget),
                    Plan::Tournament => sort_plan::tournament(format, input, blocks.unwrap_or(TOURNAMENT_BLOCKS)),
                };
                Ok((PlannedJob { name, ..planned? }, files))
            },
        )
    }
}
