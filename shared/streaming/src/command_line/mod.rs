//! From the command line to a job.

mod arguments;

pub use arguments::StreamingArgs;

use crate::Streaming;
use anyhow::{Result, bail};
use std::path::PathBuf;

/// Everything that a command line asks for.
#[derive(Debug)]
pub struct Invocation {
    pub job: Streaming,
    pub name: Option<String>,
    pub inputs: Vec<String>,
    pub output: PathBuf,
    pub reducers: u32,
    /// Each with its name in the task's folder.
    pub files: Vec<(PathBuf, String)>,
    /// Each with the name of the folder that it is unpacked into.
    pub archives: Vec<(PathBuf, String)>,
    /// The words of each command.
    pub programs: Vec<Vec<String>>,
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
    pub fn parse(_arguments: &[String]) -> Result<Self> {
        bail!("not written yet")
    }

    pub fn list_inputs(&self) -> Result<Vec<PathBuf>> {
        bail!("not written yet")
    }
}

impl StreamingArgs {
    pub fn resolve(self) -> Result<Invocation> {
        bail!("not written yet")
    }
}

pub fn respell(arguments: &[String]) -> Result<Vec<String>> {
    Ok(arguments.to_vec())
}
