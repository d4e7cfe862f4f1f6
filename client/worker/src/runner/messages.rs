//! What a worker and its runner say to each other.

use anyhow::{Context, Result};
use gleaner_core::{Data, Encoded, JobId, Lease, Location, Outcome, Program, Work, encode_behind_length};
use gleaner_net::protocol::Tails;
use gleaner_net::random_bytes;
use gleaner_sandbox::{Limits, Openings};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// How a runner works.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    /// For built-in tasks.
    pub memory_bytes: u64,
    /// The runner makes its own folder in this one.
    pub parent_folder: PathBuf,
    /// `None` runs programs as this user, with this user's environment.
    pub sandbox: Option<Openings>,
    pub yields_to_owner: bool,
}

impl Setup {
    /// The first message, and the folder that it names as the runner's own.
    pub(super) fn greeting(&self) -> (Vec<u8>, PathBuf) {
        let folder = self.parent_folder.join(format!(".gleaner-{:x}", u128::from_le_bytes(random_bytes())));
        (encode_behind_length(&(self, &folder)), folder)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Assignment {
    Builtin { procedure: Encoded, inputs: Vec<Vec<Location>>, outputs: Vec<PathBuf> },
    Program { run: ProgramRun, inputs: Vec<Vec<Location>> },
    Step { job: JobId, operation: Encoded, run: Option<ProgramRun>, inputs: Vec<Vec<Location>> },
    TestSandbox,
}

impl Assignment {
    /// For a program or a step. `run` is given if the work has a program.
    pub fn of(lease: &Lease, run: Option<ProgramRun>, inputs: Vec<Vec<Location>>) -> Result<Self> {
        Ok(match &lease.work {
            Work::Step(operation, _) => Self::Step { job: lease.ticket.job, operation: operation.clone(), run, inputs },
            _ => Self::Program { run: run.context("the task has no program")?, inputs },
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct ProgramRun {
    pub program: Arc<Program>,
    /// What its folder is called.
    pub name: String,
    /// Where each mount is, or `None` if it is for another platform or is still among the inputs.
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
    pub outputs: Vec<Output>,
}

/// Its bytes are its parts, joined.
#[derive(Serialize, Deserialize)]
pub struct Output {
    pub parts: Vec<Spooled>,
    pub section_bytes: Vec<u64>,
}

impl Output {
    pub fn with_sections(parts: Vec<Spooled>) -> Self {
        let bytes = |part: &Spooled| match part {
            Spooled::Small(bytes) => bytes.len() as u64,
            Spooled::Large(_, bytes) => *bytes,
        };
        Self { section_bytes: parts.iter().map(bytes).collect(), parts }
    }

    /// `open` takes charge of each part that is a file.
    pub fn into_sections(self, mut open: impl FnMut(PathBuf, u64) -> Result<Data>) -> Result<Vec<Data>> {
        let parts = self.parts.into_iter().map(|part| match part {
            Spooled::Small(bytes) => Ok(bytes.into()),
            Spooled::Large(path, bytes) => open(path, bytes),
        });
        Ok(parts.collect::<Result<Data>>()?.split(&self.section_bytes))
    }
}

#[derive(Serialize, Deserialize)]
pub enum Spooled {
    Small(Vec<u8>),
    /// The file lies in the runner's folder, so it goes with the runner unless the worker takes it.
    Large(PathBuf, u64),
}
