//! The four ways to start nodes, behind one interface.

mod local;
mod pbs;
mod slurm;
mod ssh;

pub use local::Local;
pub use pbs::{Pbs, parse_node_file};
pub use slurm::Slurm;
pub use ssh::Ssh;

use crate::parcel::Parcel;
use anyhow::{Context, Result, ensure};
use gleaner_core::{bad_input, encode_behind_length};
use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Duration;
use tempfile::TempPath;

pub trait Launcher: Send + Sync {
    fn nodes(&self) -> usize;

    /// The words that follow "3 nodes".
    fn whereabouts(&self) -> String;

    /// The commands that together run `program`, which includes its arguments, once on each node.
    fn launches(&self, program: &[OsString], parcel: &Parcel) -> Result<Vec<Launch>>;

    fn time_left(&self) -> Result<Option<Duration>> {
        Ok(None)
    }

    fn is_one_machine(&self) -> bool {
        false
    }
}

pub struct Launch {
    /// What messages call it, such as "ssh to node3".
    pub title: String,
    pub command: Command,
    /// For the command's standard input.
    pub input: Vec<u8>,
    /// Holds the parcel where standard input does not reach the node.
    pub parcel_file: Option<TempPath>,
    pub meaning: fn(&str) -> Meaning,
}

/// What a line of a launcher's output means.
#[derive(Debug, PartialEq)]
pub enum Meaning {
    ForTheUser,
    Noise,
    /// One of the launcher's nodes has failed, though the launcher goes on.
    NodeFailed,
}

impl Launch {
    fn new(title: String, command: Command) -> Self {
        Self { title, command, input: Vec::new(), parcel_file: None, meaning: |_| Meaning::ForTheUser }
    }

    fn piped(title: String, command: Command, parcel: &Parcel) -> Self {
        Self { input: encode_behind_length(parcel), ..Self::new(title, command) }
    }
}

fn command(words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The loader reads its search path only as a program starts, so that one variable cannot wait for the parcel.
fn with_library_path(program: &[OsString]) -> Vec<OsString> {
    let Some(path) = std::env::var_os("LD_LIBRARY_PATH") else { return program.into() };
    let mut setting = OsString::from("LD_LIBRARY_PATH=");
    setting.push(path);
    [&["/usr/bin/env".into(), setting], program].concat()
}

fn first_nodes<T>(mut nodes: Vec<T>, wanted: Option<usize>, job: &str) -> Result<Vec<T>> {
    let wanted = wanted.unwrap_or(nodes.len());
    if wanted > nodes.len() {
        return Err(bad_input!("--nodes {wanted} is too many: {job} has {}", nodes.len()));
    }
    nodes.truncate(wanted);
    Ok(nodes)
}

/// Runs one of the batch system's commands and returns what it printed.
fn ask(words: &[&str]) -> Result<String> {
    let output = command(words).output().with_context(|| format!("cannot run {}", words[0]))?;
    ensure!(output.status.success(), "{} failed: {}", words[0], String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
