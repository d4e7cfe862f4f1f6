//! Every message between a member and the coordinator.
//!
//! A connection starts with a greeting. After that, each request has a stream of its own.

use crate::audit::AuditQuery;
use crate::{relaying, upkeep};
use gleaner_core::{
    Block, BlockId, Capacity, Encoded, Failure, JobId, Lease, Outcome, Piece, ReleaseName, Rules, Sequence, Ticket,
    Timing, WorkerId,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;
use utoipa::ToSchema;

/// Goes up with every change to this file or to the types that it names.
pub const VERSION: u32 = 1;

/// The first message. Its form never changes, so that any two versions can tell that they differ.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub version: u32,
}

/// Each is answered by a `Result<_, Refusal>` of the type given.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// It stays first, so that it means the same in every version.
    Upkeep(upkeep::Request),
    /// [`Welcome`]. Then batches of [`Report`] go up and batches of [`Order`] come down.
    Work(Offer),
    /// `()`, then the pieces. A relay names those that it has as `cached`: they must be in the lease too, and are not sent.
    FetchInputs {
        worker: WorkerId,
        ticket: Ticket,
        pieces: Vec<Piece>,
        cached: Vec<Piece>,
    },
    /// `()`. The worker sends each output's sections, and a second `()` says that the result is durable.
    Deliver {
        worker: WorkerId,
        ticket: Ticket,
        section_bytes: Vec<Vec<u64>>,
        outcome: Outcome,
        timing: Timing,
    },
    /// `()`. The worker sends one section, and a second `()` says that it is durable.
    Checkpoint {
        worker: WorkerId,
        ticket: Ticket,
        bytes: u64,
    },
    /// `()`. The worker is stopping, so its tasks need not wait for their leases to expire.
    Leave(WorkerId),
    Relay(relaying::Request),

    /// `bool`: whether to send the sections. If so, a `()` says that they are durable.
    Upload(Block),
    /// [`Submitted`]
    Submit(Submission),
    /// `Vec<JobStatus>`
    Jobs,
    /// `JobStatus`, again whenever it changes, until the job has ended.
    Watch(JobId),
    /// `Option<Part>` once that part is ready, then its piece if it names one. `None` if the job ended without it.
    FetchResult {
        job: JobId,
        part: u32,
    },
    /// Batches of `Vec<(u64, TaskReport)>`, each with the position after it, until an empty batch.
    /// After each come its tasks' sections that are not empty, leaving out their files unless `with_files`.
    FetchTasks {
        job: JobId,
        sequence: Sequence,
        from: u64,
        count: u64,
        with_files: bool,
    },
    /// `Vec<(TaskId, String, Tails)>`: each running task that has printed something, and its worker.
    LiveOutput(JobId),
    /// [`Description`]
    Describe {
        job: JobId,
        record: Option<u64>,
    },
    /// `String`: the job's page as a self-contained file.
    Report(JobId),
    /// `()`. A message for the job's bag.
    Tell(JobId, Encoded),
    /// `()`, once the coordinator has examined its own copy of a block that arrived damaged.
    ReportDamage(BlockId),
    /// `JobStatus`
    Cancel(JobId),
    /// `()`
    Forget(JobId),
    /// `()`. The submitter has the whole result of the job that ran for so long, which may therefore expire.
    Fetched {
        job: JobId,
        seconds: f64,
    },
    /// `Vec<WorkerStatus>`
    Workers,
    /// `Vec<RelayStatus>`
    Relays,
    /// [`SignInLink`]
    SignIn,
    /// The token's secret, a `String`.
    CreateToken {
        name: String,
        is_read_only: bool,
        lifetime: Option<Duration>,
    },
    /// `Vec<TokenStatus>`
    Tokens,
    /// `()`
    RevokeToken(u64),

    /// `()`
    Drain {
        worker: String,
        draining: bool,
    },
    /// `Vec<String>`: the copies that were made of it, which stay.
    Revoke {
        member: String,
    },
    /// `Vec<String>`: those of these workers that were awaiting approval. A name may have `*` in it.
    Decide {
        workers: Vec<String>,
        approves: bool,
    },
    /// `()`
    Label {
        workers: Vec<String>,
        added: BTreeSet<String>,
        removed: BTreeSet<String>,
    },
    /// `String`
    Policy,
    /// `()`
    SetPolicy(String),
    /// `()`. The file is sent as one section, and a second `()` says that it is durable.
    Publish {
        name: ReleaseName,
        bytes: u64,
        stage_time: Duration,
        trial_time: Duration,
    },
    /// `Vec<ReleaseStatus>`
    Releases,
    /// `()`. For the rollouts of this version.
    Steer(String, Steering),
    /// The invite's secret, `[u8; 16]`.
    Invite {
        role: Role,
        uses: u32,
        lifetime: Duration,
        name: Option<String>,
    },
    /// `AuditPage`
    Audit(AuditQuery),
    /// `String`: a folder on the coordinator's machine with its records. Blocks stay until a `()` has gone each way.
    Snapshot,
    /// `u64`: how many were still open.
    WithdrawInvites,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Steering {
    Halt,
    /// With a new time for each stage.
    Resume(Option<Duration>),
    Withdraw,
}

/// Enrolment uses it too, so variants are only ever added at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Worker,
    Submitter,
    Admin,
    Relay,
}

impl Role {
    pub fn is_person(self) -> bool {
        matches!(self, Self::Submitter | Self::Admin)
    }

    pub fn may(self, request: &Request) -> bool {
        use Request::*;
        match request {
            Upkeep(_) | Checkpoint { .. } => self == Self::Worker,
            // A relay's own tasks are sub-nets.
            Work(_) | FetchInputs { .. } | Deliver { .. } | Leave(_) => !self.is_person(),
            Relay(_) => self == Self::Relay,
            ReportDamage(_) => true,
            Upload(_) | Submit(_) | Jobs | Watch(_) | FetchResult { .. } | Cancel(_) | Forget(_) | Workers => {
                self.is_person()
            }
            FetchTasks { .. } | LiveOutput(_) | Describe { .. } | Report(_) | Tell(..) => self.is_person(),
            SignIn | CreateToken { .. } | Tokens | RevokeToken(_) => self.is_person(),
            Drain { .. } | Revoke { .. } | Invite { .. } | Decide { .. } | Label { .. } => self == Self::Admin,
            Audit(_) | Snapshot | WithdrawInvites => self == Self::Admin,
            Fetched { .. } | Relays => self.is_person(),
            Policy | SetPolicy(_) | Publish { .. } | Releases | Steer(..) => self == Self::Admin,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Worker => "worker",
            Self::Submitter => "submitter",
            Self::Admin => "admin",
            Self::Relay => "relay",
        })
    }
}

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
pub struct Description {
    pub bag: Encoded,
    pub rules: Rules,
    pub inputs: u64,
    /// The bag's record that was asked for.
    pub record: Option<Encoded>,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submission {
    /// Chosen at random, so that a submission repeated after a lost answer makes no second job.
    pub key: [u8; 16],
    pub name: String,
    pub bag: Encoded,
    pub inputs: Vec<BlockId>,
    pub rules: Rules,
    /// If given, no job is made. This one gets the bag and the further inputs, and tries its failed tasks again.
    pub retries_job: Option<JobId>,
    pub output: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Submitted {
    Job(JobId),
    /// The places of inputs that must be uploaded first.
    Missing(Vec<usize>),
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
