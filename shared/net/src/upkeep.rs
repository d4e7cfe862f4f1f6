//! What keeps a PC a member, and up to date: its standing, new certificates, the policy and releases.
//!
//! Like enrolment, this never changes, and nor does the form of a section on the wire. A PC whose greeting was refused
//! for its version can still use it, and so can catch up. Variants are only ever added at the end.

use crate::Signature;
use gleaner_core::{Hash, ReleaseKey, ReleaseName};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

/// Anyone can send these, after asking to join.
pub const MESSAGE_BYTES_MAX: u32 = 16 << 10;

/// Each is answered by a `Result<_, Refusal>` of the type given.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// [`Advice`], and again whenever that changes.
    CheckIn(CheckIn),
    /// A `Membership` for this new public key: the same one if the advice was to renew, and a new one for a copy.
    /// It is safe to repeat with the same key. The present key signs for it, so that a relay cannot put in its own.
    Rekey(CheckIn, [u8; 32], Signature),
    /// Its length, a `u64`, and then its file as one section.
    FetchRelease(ReleaseName),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckIn {
    /// Chosen at random when the client starts.
    pub run: [u8; 16],
    /// Differs between PCs that were cloned from one disk.
    pub hardware: Option<Hash>,
    pub host_name: String,
    pub labels: BTreeSet<String>,
    pub release: ReleaseName,
    /// `None` if it does not update itself.
    pub trusted_key: Option<ReleaseKey>,
    /// The releases that it has refused or rolled back since its last advice, and why.
    pub faults: Vec<(ReleaseName, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Advice {
    pub standing: Standing,
    pub is_drained: bool,
    /// The administrator's TOML.
    pub policy: String,
    /// Those that the administrator has given it.
    pub labels: BTreeSet<String>,
    pub update: Option<Update>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Good,
    /// It may do nothing but wait.
    Unapproved,
    DueForRenewal,
    /// Another PC has the same identity, and a better claim to it.
    Copy,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    pub release: ReleaseName,
    /// It is rolled back unless it reconnects within this time.
    pub trial_time: Duration,
}
