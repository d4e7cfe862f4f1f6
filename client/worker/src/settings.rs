//! What a worker offers, and the options that say so.

use clap::Args;
use gleaner_core::machine;
use gleaner_core::units::{parse_memory, parse_size};
use gleaner_net::protocol::Withheld;
use gleaner_sandbox::Openings;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

// Shared by `gleaner-client run` and by `gleaner serve`, for its own cores.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[command(next_help_heading = "Worker options")]
pub struct WorkerOptions {
    /// Memory for tasks [default: half of this machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    pub memory: Option<u64>,
    /// Disk space for blocks, environments and tasks' files [default: 10G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub cache: Option<u64>,
    /// GPUs to offer [default: the NVIDIA devices present]
    #[arg(long, value_name = "N")]
    pub gpus: Option<u16>,
    /// A word that jobs can ask for with --needs
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
    pub labels: Vec<String>,
    /// Let tasks read and run what is at this path
    #[arg(long, value_name = "PATH", value_parser = existing_path)]
    pub allow_read: Vec<PathBuf>,
    /// Let tasks read and write what is at this path
    #[arg(long, value_name = "PATH", value_parser = existing_path)]
    pub allow_write: Vec<PathBuf>,
    /// Let tasks use the network
    #[arg(long)]
    pub allow_network: bool,
}

pub struct Settings {
    pub cache_folder: PathBuf,
    pub gpus: u16,
    pub openings: Openings,
    /// Whether tasks have the lowest priority.
    pub yields_to_owner: bool,
    pub allowance: Allowance,
}

/// What a worker may use just now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub cores: u16,
    pub memory_bytes: u64,
    pub cache_bytes: u64,
    /// Its grid's share of a PC that serves several.
    pub weight: u16,
    pub labels: BTreeSet<String>,
    pub pace: Pace,
    pub withheld: Withheld,
}

/// From the most work to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Run,
    /// It finishes the tasks that have started, and takes no more.
    Finish,
    /// Its tasks stand still, and stay its own.
    Freeze,
    HandBack,
}

impl WorkerOptions {
    pub fn into_settings(self, cache_folder: PathBuf, cores: u16) -> std::io::Result<Settings> {
        Ok(Settings {
            cache_folder: std::path::absolute(cache_folder)?,
            gpus: self.gpus.unwrap_or_else(machine::gpus),
            openings: Openings { read: self.allow_read, write: self.allow_write, network: self.allow_network },
            yields_to_owner: false,
            allowance: Allowance {
                cores,
                memory_bytes: self.memory.unwrap_or_else(machine::default_memory_bytes),
                cache_bytes: self.cache.unwrap_or(machine::DEFAULT_DISK_BYTES),
                labels: self.labels.iter().map(|label| gleaner_core::plain_label(label)).collect(),
                weight: 1,
                pace: Pace::Run,
                withheld: Withheld::default(),
            },
        })
    }
}

impl Allowance {
    pub(crate) fn bytes_per_core(&self) -> u64 {
        self.memory_bytes / u64::from(self.cores.max(1))
    }

    /// In any one respect.
    pub(crate) fn is_less_than(&self, other: &Self) -> bool {
        self.pace > other.pace
            || self.cores < other.cores
            || self.memory_bytes < other.memory_bytes
            || self.cache_bytes < other.cache_bytes
    }
}

fn existing_path(text: &str) -> std::io::Result<PathBuf> {
    std::fs::canonicalize(text)
}
