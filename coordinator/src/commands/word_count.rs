//! `gleaner wordcount`.

use super::launch::{JobOptions, Target, job_name};
use crate::budget::Budget;
use crate::delivery::Delivery;
use crate::files::Output;
use crate::map_reduce_plan::LinesJob;
use crate::planned::Venue;
use crate::programs::Shipper;
use anyhow::Result;
use clap::Args;
use gleaner_mapreduce::{WordCount, combines, is_ordered};
use gleaner_steps::Computation;
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Each line of the result is a word, a tab and its count, in byte order.

Example:
  gleaner wordcount books/ notes.txt.gz -o counts.tsv")]
pub struct WordCountArgs {
    /// Files and folders, or - for standard input. Names that end in .gz, .bz2 or .zst are decompressed
    #[arg(value_name = "IN", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    job: JobOptions,
}

impl WordCountArgs {
    pub fn run(self) -> Result<()> {
        self.job.run(
            &self.output,
            |path| Ok(Target::Parts(Delivery::Joined(Output::create(path)?))),
            |link, budget| {
                let (name, venue) = (job_name("wordcount", &self.inputs), Venue::of(link));
                word_count(venue, budget).plan(name, &self.inputs, Shipper::new(venue, 0), budget)
            },
        )
    }
}

pub fn word_count(venue: Venue, budget: &Budget) -> LinesJob {
    LinesJob::new(Computation::WordCount, is_ordered(&WordCount), combines(&WordCount), venue, budget)
}
