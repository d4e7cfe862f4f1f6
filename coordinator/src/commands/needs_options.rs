//! What the command line says that each of a job's programs needs.

use clap::Args;
use gleaner_core::units::{parse_memory, parse_timeout};
use gleaner_core::{Needs, plain_label};
use std::time::Duration;

#[derive(Args)]
#[command(next_help_heading = "What tasks need")]
pub struct NeedsOptions {
    /// Cores for each task
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    cores: u16,
    /// Memory for each task, which is also its limit [default: its cores' share of the worker's]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    task_memory: Option<u64>,
    /// GPUs for each task
    #[arg(long, value_name = "N", default_value_t = 0)]
    gpus: u16,
    /// Labels that the worker must have, such as matlab or os=linux
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    needs: Vec<String>,
    /// End a program that runs for longer, such as 90 (seconds), 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    pub timeout: Option<Duration>,
    /// Further tries for a task that fails [default: one, if another PC can give it; three in mapreduce]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1000))]
    pub retries: Option<u32>,
}

impl NeedsOptions {
    pub fn needs(&self) -> Needs {
        Needs {
            cores: self.cores,
            memory_bytes: self.task_memory,
            gpus: self.gpus,
            labels: self.needs.iter().map(|label| plain_label(label)).collect(),
            platforms: Vec::new(),
            runs_programs: true,
        }
    }
}
