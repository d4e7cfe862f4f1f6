//! The errors that callers act on. Everything else is only reported.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;

/// The other end cannot be reached just now. Trying again may work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Disconnected(pub String);

/// A section's bytes do not match its hash.
#[derive(Debug, thiserror::Error)]
#[error("a block does not match its hash")]
pub struct Damaged;

/// The context of a [`Damaged`] that the coordinator has been told of.
#[derive(Debug, thiserror::Error)]
#[error("the transfer failed")]
pub(crate) struct Examined(pub gleaner_core::BlockId);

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

/// Why one way to the coordinator failed. The most telling come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Obstacle {
    #[error("what answers there is not the coordinator that made the invite ({0})")]
    Impostor(String),
    #[error(
        "what answers by TCP is not the coordinator that made the invite ({0}); \
         if a proxy or firewall inspects TLS, exempt this address"
    )]
    TcpImpostor(String),
    #[error("the coordinator does not accept this certificate")]
    CertificateRefused,
    #[error("{0}")]
    Proxy(String),
    #[error("{0}")]
    Other(String),
    #[error(
        "no answer by UDP or TCP; check that `gleaner serve` or `gleaner relay` is running there and that its port is open"
    )]
    Silent,
    #[error("no answer by UDP")]
    SilentUdp,
    #[error(
        "no answer by TCP; check that `gleaner serve` or `gleaner relay` is running there and that its port is open"
    )]
    SilentTcp,
    #[error("the name in {0} does not resolve")]
    Unresolved(String),
    #[error("this machine cannot use UDP ({0})")]
    NoUdpSocket(String),
}

impl Obstacle {
    pub(crate) fn other(error: impl fmt::Display) -> Self {
        Self::Other(error.to_string())
    }
}

/// Each distinct one, in an order that does not depend on which way failed first.
#[derive(Debug, Default)]
pub(crate) struct Obstacles(BTreeSet<Obstacle>);

impl Obstacles {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn most_telling(mut self) -> Option<Obstacle> {
        self.0.pop_first()
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        if self.0.contains(&Obstacle::SilentUdp) && self.0.remove(&Obstacle::SilentTcp) {
            self.0.remove(&Obstacle::SilentUdp);
            self.0.insert(Obstacle::Silent);
        }
        if self.0.iter().any(|obstacle| matches!(obstacle, Obstacle::Impostor(_))) {
            // It is another grid, and not a filter.
            self.0.retain(|obstacle| !matches!(obstacle, Obstacle::TcpImpostor(_)));
        }
        self
    }
}

impl From<Obstacle> for Obstacles {
    fn from(obstacle: Obstacle) -> Self {
        Self([obstacle].into())
    }
}

impl fmt::Display for Obstacles {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(Obstacle::to_string).collect::<Vec<_>>().join("; "))
    }
}
