//! The way to one member: a connection of its own, or its place as a relay's guest.

use super::relays::Guest;
use anyhow::Result;
use gleaner_core::Hash;
use gleaner_net::{Connection, STREAMS_USUAL, Stream};
use std::net::IpAddr;
use std::sync::Arc;

const WORKERS_STREAMS_MAX: u32 = 1024;

#[derive(Clone)]
pub enum Line {
    Direct(Connection),
    Carried(Arc<Guest>),
}

impl Line {
    pub async fn next_stream(&self) -> Result<Stream> {
        match self {
            Self::Direct(connection) => connection.next_stream().await,
            Self::Carried(guest) => guest.next_stream().await,
        }
    }

    pub fn close(&self) {
        match self {
            Self::Direct(connection) => connection.close(),
            Self::Carried(guest) => guest.close(),
        }
    }

    pub async fn closed(&self) {
        match self {
            Self::Direct(connection) => connection.closed().await,
            Self::Carried(guest) => guest.closed().await,
        }
    }

    /// Whether a relay on the way has gone, which says nothing of the member.
    pub fn has_lost_a_relay(&self) -> bool {
        self.relay().is_some_and(|(_, above)| above.is_closed() || above.has_lost_a_relay())
    }

    fn is_closed(&self) -> bool {
        match self {
            Self::Direct(connection) => connection.is_closed(),
            Self::Carried(guest) => guest.terms().borrow().is_none(),
        }
    }

    /// See [`Connection::trust`].
    pub fn trust(&self) {
        match self {
            Self::Direct(connection) => connection.trust(),
            Self::Carried(guest) => guest.trust(),
        }
    }

    pub fn allow_streams(&self, count: u32) {
        match self {
            Self::Direct(connection) => connection.allow_streams(count),
            Self::Carried(guest) => guest.allow_streams(count),
        }
    }

    /// Each of a worker's cores may fetch and deliver at once.
    pub fn allow_streams_for(&self, cores: u16) {
        self.allow_streams((STREAMS_USUAL + 2 * u32::from(cores)).min(WORKERS_STREAMS_MAX));
    }

    /// Of a guest, it is what its relay says.
    pub fn remote_ip(&self) -> IpAddr {
        match self {
            Self::Direct(connection) => connection.remote_ip(),
            Self::Carried(guest) => guest.address,
        }
    }

    pub fn peer_certificate(&self) -> Option<Hash> {
        match self {
            Self::Direct(connection) => connection.peer_certificate(),
            Self::Carried(guest) => guest.certificate,
        }
    }

    /// The name of the relay to which the member has connected, and the way to that.
    pub fn relay(&self) -> Option<(&str, &Self)> {
        match self {
            Self::Direct(_) => None,
            Self::Carried(guest) => Some(guest.relay()),
        }
    }

    pub fn relay_name(&self) -> Option<String> {
        self.relay().map(|(name, _)| name.into())
    }

    /// For people to read.
    pub fn origin(&self) -> String {
        let behind = self.relay().map(|(name, _)| format!(", behind {name}"));
        format!("{}{}", self.remote_ip(), behind.unwrap_or_default())
    }
}
