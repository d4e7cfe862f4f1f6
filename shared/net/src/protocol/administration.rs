//! What people see and steer of workers, releases and logins.

use serde::{Deserialize, Serialize};
use std::time::Duration;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Steering {
    Halt,
    /// With a new time for each stage.
    Resume(Option<Duration>),
    Withdraw,
}

/// The field names are those of `--json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkerStatus {
    pub name: String,
    pub state: String,
    pub reason: Option<String>,
    /// The one through which it is connected.
    pub relay: Option<String>,
    pub platform: String,
    /// Its client's, if it is one.
    pub version: Option<String>,
    pub cores: u16,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub gpus: u16,
    pub labels: Vec<String>,
    pub runs_programs: bool,
    pub tasks_running: u64,
    /// Since the coordinator started.
    pub tasks_finished: u64,
}

/// The field names are those of `--json`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReleaseStatus {
    pub version: String,
    pub platform: String,
    pub state: String,
    pub reason: Option<String>,
    /// By the present stage.
    pub pcs_allowed: u32,
    pub pcs_updated: u32,
    pub pcs_updating: u32,
    /// Those that run an older version.
    pub pcs_behind: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SignInLink {
    pub url: String,
    /// Whether it can be opened only on the coordinator's machine.
    pub is_loopback: bool,
    /// The SHA-256 of a certificate that the coordinator has signed itself, about which a browser will ask.
    pub own_certificate: Option<String>,
}

/// A script's token, or a browser that is signed in. The field names are those of `--json`.
#[derive(Debug, Serialize, Deserialize)]
pub struct TokenStatus {
    pub id: u64,
    pub name: String,
    pub member: String,
    pub read_only: bool,
    pub created_unix_ms: u64,
    pub expires_unix_ms: Option<u64>,
}
