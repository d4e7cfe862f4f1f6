//! The errors that callers act on. Everything else is only reported.

use serde::{Deserialize, Serialize};

/// The other end cannot be reached just now. Trying again may work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Disconnected(pub String);

/// A section's bytes do not match its hash.
#[derive(Debug, thiserror::Error)]
#[error("a block does not match its hash")]
pub struct Damaged;

/// The coordinator's answer to a request that it will not carry out.
/// Enrolment and the greeting use it too, so variants are only ever added at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    /// The request names something wrong: an unknown job, an expired invite.
    #[error("{0}")]
    BadRequest(String),
    /// This member, role or version may not do that.
    #[error("{0}")]
    Forbidden(String),
    /// The coordinator cannot do it now, for instance because its disk is full.
    #[error("{0}")]
    Unable(String),
}

impl Refusal {
    pub(crate) fn into_error(self) -> anyhow::Error {
        match self {
            Self::BadRequest(message) => gleaner_core::BadInput(message).into(),
            refusal => refusal.into(),
        }
    }
}

pub(crate) fn disconnected(cause: impl std::error::Error + Send + Sync + 'static) -> anyhow::Error {
    Disconnected(format!("{:#}", anyhow::Error::from(cause))).into()
}
