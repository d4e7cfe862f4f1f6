//! The node's side of a launch.

mod environment;
mod resources;
mod scratch;

pub use scratch::check_scratch;

use crate::parcel::{Grant, Parcel};
use crate::variable;
use anyhow::{Context, Result};
use gleaner_core::machine;
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::Duration;
use std::{io, process, thread};

/// How long a node may take to clean up and exit once its head is gone.
const ORPHAN_TIME: Duration = Duration::from_secs(5);

pub struct Arrival {
    /// What the head gave to [`crate::Allocation::start`].
    pub message: String,
    pub name: String,
    /// Equal for nodes that share a machine.
    pub machine: String,
    pub cores: u16,
    pub memory_bytes: u64,
    /// If not, the cores and memory are to be divided among the nodes on this machine.
    pub is_share_own: bool,
    /// Where to spill by default.
    pub scratch: Result<PathBuf>,
}

/// Takes the head's message, working folder, umask and environment, and leaves standard input empty.
/// From then on, this process outlives its launcher by a few seconds at most.
///
/// Call it before any thread starts: it refuses to change the environment otherwise.
pub fn arrive() -> Result<Arrival> {
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let parcel = Parcel::read(&input).context("the run that started this node sent it nothing")?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let name = parcel.name.clone().or_else(|| variable("SLURMD_NODENAME")).unwrap_or_else(machine::host_name);
    environment::adopt(&parcel).with_context(|| format!("on {name}"))?;
    if !input.metadata()?.is_file() {
        thread::Builder::new().spawn(|| exit_after_end_of(input))?;
    }
    let (cores, memory_bytes) = resources::cores_and_memory_bytes(parcel.grant);
    Ok(Arrival {
        message: parcel.message,
        name,
        machine: fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .map_or_else(|_| machine::host_name(), |id| id.trim().into()),
        cores,
        memory_bytes,
        is_share_own: !matches!(parcel.grant, Grant::WholeMachine),
        scratch: scratch::default_scratch(),
    })
}

/// sshd sends no signal when its client goes, so the end of standard input is the only sign.
fn exit_after_end_of(mut input: File) {
    let _ = io::copy(&mut input, &mut io::sink());
    thread::sleep(ORPHAN_TIME);
    process::exit(1);
}
