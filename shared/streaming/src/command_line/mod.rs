//! From the command line to a job.

mod arguments;
mod disk;
mod inputs;
mod paths;
mod resolve;
mod spelling;
mod stages;
mod support;

pub use arguments::StreamingArgs;
pub use disk::Disk;
pub use spelling::respell;

use crate::Streaming;
use anyhow::Result;
use clap::{Args, Command, FromArgMatches};
use gleaner_core::bad_input;
use std::path::PathBuf;

/// Everything that a command line asks for.
#[derive(Debug)]
pub struct Invocation {
    /// A program of its commands that is among `files` is `./NAME`, and has to be made executable.
    pub job: Streaming,
    pub name: Option<String>,
    pub inputs: Vec<String>,
    pub output: PathBuf,
    pub reducers: u32,
    /// Each with its name in the task's folder.
    pub files: Vec<(PathBuf, String)>,
    /// Each with the name of the folder that it is unpacked into.
    pub archives: Vec<(PathBuf, String)>,
    pub lines_per_map: Option<u64>,
    pub split_bytes: Option<u64>,
    pub maps_hint: Option<u32>,
    pub attempts: u32,
    /// Empty, or with its dot.
    pub part_extension: &'static str,
    /// Whether a part with no bytes gets no file.
    pub is_lazy: bool,
    /// For the user to read.
    pub notes: Vec<String>,
}

impl Invocation {
    /// `arguments` are those after `gleaner mapreduce`, in either spelling.
    pub fn parse(arguments: &[String], disk: Disk) -> Result<Self> {
        let command = StreamingArgs::augment_args(Command::new("gleaner mapreduce").no_binary_name(true));
        let matches = command.try_get_matches_from(respell(arguments)?).map_err(|error| bad_input!("{error}"))?;
        StreamingArgs::from_arg_matches(&matches)?.resolve(disk)
    }

    /// In the order of the inputs, and by name within each. An empty folder adds none.
    pub fn list_inputs(&self) -> Result<Vec<PathBuf>> {
        inputs::list(&self.inputs, &self.job.settings)
    }
}
