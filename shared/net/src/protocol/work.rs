//! A worker's conversation with the coordinator.

use gleaner_core::{Capacity, Failure, JobId, Lease, Outcome, Ticket, Timing, WorkerId};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// What a worker has, each time that it connects.
#[derive(Debug, Serialize, Deserialize)]
pub struct Offer {
    pub capacity: Capacity,
    pub withheld: Withheld,
    /// Whether this is the first connection since the client started.
    pub has_restarted: bool,
    pub running: Vec<Ticket>,
    /// The jobs whose blocks it may have.
    pub cached: Vec<JobId>,
}

/// What a worker holds back, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withheld {
    /// Those that it would lend, and does not just now.
    pub cores: u16,
    pub hindrance: Hindrance,
    /// Why it offers no cores, or runs no programs.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hindrance {
    /// Someone is at the PC.
    Owner,
    /// A schedule, a pause, the battery, other programs or an update.
    #[default]
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub worker: WorkerId,
    pub heartbeat: Duration,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// Renews all of the worker's leases.
    Heartbeat {
        worker: WorkerId,
        disk_bytes: u64,
    },
    /// Only of an attempt that has computed for [`Timing::ANNOUNCED_AFTER`], and again in each later session.
    Started(WorkerId, Ticket, Timing),
    /// A small result, with each output's sections. It is sent again until a `Stop` says that it is durable.
    Finished(WorkerId, Ticket, Outcome, Timing, Vec<Vec<Vec<u8>>>),
    Printed(WorkerId, Ticket, Tails),
    Failed(WorkerId, Ticket, Failure),
    /// What it offers from now on.
    Changed(WorkerId, Box<Capacity>, Withheld),
    /// Only of a relay: each kind of worker that it has for sub-nets from now on.
    Office(WorkerId, Vec<Capacity>),
}

impl Report {
    pub fn worker(&self) -> WorkerId {
        let (Self::Heartbeat { worker, .. }
        | Self::Started(worker, ..)
        | Self::Finished(worker, ..)
        | Self::Printed(worker, ..)
        | Self::Failed(worker, ..)
        | Self::Changed(worker, ..)
        | Self::Office(worker, _)) = self;
        *worker
    }
}

/// The most that a [`Report::Finished`] holds.
pub const SMALL_RESULT_BYTES: usize = 48 << 10;

/// The end of what a running task has printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tails {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Tails {
    pub const BYTES_MAX: usize = 8 << 10;
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Run(WorkerId, Lease),
    Stop(WorkerId, Ticket),
    /// The job has ended, so its blocks must leave the cache.
    Erase(JobId),
    /// Comes before a session's first task of the job.
    Introduce(JobId, JobTitle),
}

/// What a PC's owner is told of a job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobTitle {
    pub name: String,
    pub submitter: String,
}
