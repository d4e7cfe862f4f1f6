//! What a worker and its runner say to each other.

use gleaner_core::{Encoded, Outcome, Program};
use gleaner_net::protocol::Tails;
use gleaner_sandbox::{Limits, Openings};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

/// A runner's first message.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    /// For built-in tasks.
    pub memory_bytes: u64,
    /// The runner makes its own folder in this one.
    pub parent_folder: PathBuf,
    /// `None` runs programs as this user, with this user's environment.
    pub sandbox: Option<Openings>,
}

#[derive(Serialize, Deserialize)]
pub enum Assignment {
    Builtin { procedure: Encoded, inputs: Vec<Vec<(PathBuf, Range<u64>)>>, outputs: Vec<PathBuf> },
    Program(ProgramRun),
    TestSandbox,
}

#[derive(Serialize, Deserialize)]
pub struct ProgramRun {
    pub program: Arc<Program>,
    /// What its folder is called.
    pub name: String,
    /// Where each mount is, or `None` if it is for another platform.
    pub mounted: Vec<Option<PathBuf>>,
    pub cores: u16,
    pub gpus: Vec<u16>,
    pub limits: Limits,
    pub checkpoint: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// From a running program.
    Printed(Tails),
    /// From a running program: a copy of its checkpoint.
    Saved(PathBuf, u64),
    /// The lengths of each output's sections.
    Done(Vec<Vec<u64>>),
    Ran(Ran),
    Error(String),
}

#[derive(Serialize, Deserialize)]
pub struct Ran {
    pub outcome: Outcome,
    /// The sections of each of [`Program::OUTPUTS`].
    pub outputs: Vec<Vec<Spooled>>,
}

#[derive(Serialize, Deserialize)]
pub enum Spooled {
    Small(Vec<u8>),
    /// The file is the worker's to delete.
    Large(PathBuf, u64),
}
