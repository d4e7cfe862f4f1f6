//! What the head and a node say to each other. Both are the same program, so there are no versions.

use crate::section::Section;
use anyhow::Result;
use gleaner::site::Placement;
use gleaner_core::{Block, Hash, Lease, Outcome, Ticket, Timing, encode_behind_length, read_behind_length};
use gleaner_memory::{Fabric, Object, Peer, Secret, Transport, Unreachable};
use gleaner_worker::WorkerOptions;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::time::Duration;

/// The head's number in the memory tier. Nodes count from 1.
pub const HEAD: u32 = 0;
/// What the head's control port is called in a handshake, so that no member of the tier can stand in for it.
pub const CONTROL: u32 = u32::MAX;
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// A node that is silent for this long is taken for dead.
pub const SILENCE_MAX: Duration = Duration::from_secs(20);

/// How a node finds its head. The launcher keeps it from other users.
#[derive(Serialize, Deserialize)]
pub struct Summons {
    pub secret: Secret,
    pub addresses: Vec<String>,
    pub port: u16,
    pub scratch: Option<PathBuf>,
}

/// A node's first message.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub name: String,
    pub machine: String,
    pub cores: u16,
    pub memory_bytes: u64,
    pub machine_bytes: u64,
    pub gpus: u16,
    pub is_share_own: bool,
    pub scratch_fault: Option<String>,
}

/// The head's first message.
#[derive(Serialize, Deserialize)]
pub enum Purpose {
    /// Answered by what `Fabric::probe` says of locking this many bytes. Then comes a [`Start`].
    Work(Fabric, u64),
    /// Answered at its end by a `Result<(), String>`.
    Lend(Lending),
}

#[derive(Serialize, Deserialize)]
pub struct Lending {
    pub invite: String,
    pub worker: WorkerOptions,
    pub cores: u16,
    pub time_left: Option<Duration>,
}

/// Answered by a `Result<u16, String>`, the node's port in the tier. Then orders go down and reports come up.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Start {
    pub number: u32,
    pub transport: Transport,
    pub is_on_loopback: bool,
    pub spans_machines: bool,
    pub tier_bytes: u64,
    pub cores: u16,
    pub bytes_per_core: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Peers(Vec<Peer>),
    Run(Assignment),
    Stop(Ticket),
    /// The block of this serial number.
    Free(u64),
    Do(u64, Errand),
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// Without its inputs.
    pub lease: Lease,
    pub inputs: Vec<Vec<Section>>,
    pub memory_bytes: Option<u64>,
    /// Otherwise their holder writes them to the output, and nobody would check their hashes.
    pub do_results_travel: bool,
}

/// Writing to the shared file system.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    Part(Section, Vec<Placement>),
    /// Standard output, a tar of files, and standard error.
    TaskFolder([Section; 3], PathBuf),
    /// These of its blocks, end to end in a new file.
    Save(Vec<u64>, PathBuf),
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Heartbeat,
    /// Only of an attempt that has computed for [`Timing::ANNOUNCED_AFTER`].
    Started(Ticket, Timing),
    Ended(Ticket, Result<(Vec<Made>, Outcome, Timing), Fault>),
    Done(u64, Result<(), Fault>),
}

#[derive(Serialize, Deserialize)]
pub struct Made {
    pub block: Block,
    /// Empty for a result that does not travel.
    pub hashes: Vec<Hash>,
    pub kept: Kept,
}

#[derive(Serialize, Deserialize)]
pub enum Kept {
    InTier {
        serial: u64,
        object: Object,
    },
    /// A few bytes that no task will read.
    Inline(Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub enum Fault {
    Unreachable(u32),
    Other(String),
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        error
            .downcast_ref()
            .map_or_else(|| Self::Other(format!("{error:#}")), |Unreachable(node)| Self::Unreachable(*node))
    }
}

pub fn send(mut stream: &TcpStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(&encode_behind_length(message))
}

pub fn receive<T: DeserializeOwned>(mut source: impl Read) -> Result<T> {
    read_behind_length(&mut source, u32::MAX)
}
