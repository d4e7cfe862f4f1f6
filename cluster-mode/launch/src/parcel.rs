//! What the head sends to a node's standard input, where no other user can read it.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::Read;

/// More than any environment, which Linux limits to a few MiB.
const PARCEL_BYTES_MAX: u32 = 16 << 20;

#[derive(Clone, Deserialize, Serialize)]
pub struct Parcel {
    pub message: String,
    pub working_folder: OsString,
    pub umask: u32,
    /// Empty where the launcher passes the environment on by itself.
    pub environment: Vec<(OsString, OsString)>,
    /// `None` where one parcel goes to all nodes.
    pub name: Option<String>,
    pub grant: Grant,
}

/// Who decides how much of its machine a node may use.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Grant {
    WholeMachine,
    Slurm,
    Pbs { slots: u16, memory_bytes: Option<u64> },
}

impl Parcel {
    pub fn new(message: &str) -> Result<Self> {
        Ok(Self {
            message: message.into(),
            working_folder: std::env::current_dir().context("cannot find the working folder")?.into(),
            umask: umask().context("cannot read the umask from /proc/self/status")?,
            environment: Vec::new(),
            name: None,
            grant: Grant::WholeMachine,
        })
    }

    pub fn addressed_to(&self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self.clone() }
    }

    pub fn with_environment(self) -> Self {
        Self { environment: std::env::vars_os().collect(), ..self }
    }

    /// Reads what [`gleaner_core::encode_behind_length`] wrote.
    pub fn read(mut input: impl Read) -> Result<Self> {
        gleaner_core::read_behind_length(&mut input, PARCEL_BYTES_MAX)
    }
}

/// The system call can only read the mask by changing it, which other threads would notice.
fn umask() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}
