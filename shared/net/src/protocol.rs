//! Every message between a member and the coordinator.
//!
//! A connection starts with a greeting. After that, each request has a stream of its own.

mod administration;
mod jobs;
mod role;
mod work;

pub use administration::{ReleaseStatus, SignInLink, Steering, TokenStatus, WorkerStatus};
pub use jobs::{Description, Submission, Submitted};
pub use role::Role;
pub use work::{Hindrance, JobTitle, Offer, Order, Report, SMALL_RESULT_BYTES, Tails, Welcome, Withheld};

use crate::audit::AuditQuery;
use crate::{relaying, upkeep};
use gleaner_core::{Block, BlockId, Encoded, JobId, Outcome, Piece, ReleaseName, Sequence, Ticket, Timing, WorkerId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

/// Goes up with every change to this module or to the types that it names.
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
