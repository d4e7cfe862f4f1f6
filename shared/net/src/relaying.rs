//! What relays add to the protocol.
//!
//! Each connection to a relay is a *guest*. It starts with a [`Knock`], and then goes on as it would with the coordinator.
//! The relay carries each of its streams on a stream of the relay's own connection.

use crate::authority::KeyAndCertificate;
use crate::protocol::Role;
use crate::{Connection, Disconnected, Signature, Statement};
use anyhow::{Context, Result};
use gleaner_core::JobId;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;
use std::time::Duration;
use tokio::time::timeout;
use utoipa::ToSchema;

pub const GUESTS_MAX: usize = 20_000;
/// Between a PC and the coordinator.
pub const RELAYS_NESTED_MAX: usize = 8;
/// The relay asks the coordinator, over a link that may be busy.
pub const KNOCK_TIMEOUT: Duration = Duration::from_secs(15);

/// A guest's first message, answered by `()` once the coordinator has heard of it. Its form never changes.
#[derive(Serialize, Deserialize)]
pub struct Knock {
    /// Of [`Statement::Visiting`], if the guest has a certificate.
    pub pass: Option<Signature>,
}

/// Each is answered by a `Result<_, Refusal>` of the type given.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// [`Licence`], for the relay's own public key. It comes before any guest.
    Open([u8; 32]),
    /// [`Admitted`], and then its [`Terms`] whenever they change. The guest stays for as long as this stream does.
    Admit { address: IpAddr, pass: Option<Signature>, is_enrolling: bool },
    /// The rest of the stream is that guest's.
    Carry(u64),
    /// `Vec<JobId>`: those of these that are not running.
    Ended(Vec<JobId>),
}

/// What a relay shows to its guests. It names a relay, so nobody takes its holder for the coordinator.
#[derive(Serialize, Deserialize)]
pub struct Licence {
    pub certificate: Vec<u8>,
    pub authority: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Admitted {
    pub guest: u64,
    /// Its name and role, if it is a member.
    pub member: Option<(String, Role)>,
}

/// What the coordinator would allow the guest's connection, if it were its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub is_trusted: bool,
    pub streams: u32,
}

/// The field names are those of `--json`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RelayStatus {
    pub name: String,
    pub state: String,
    /// The relay that it is itself behind.
    pub relay: Option<String>,
    /// PCs and relays that are connected to it.
    pub guests: u64,
}

/// A relay's refusal is not the coordinator's, so another route is worth a try.
pub(crate) async fn knock(connection: &Connection, identity: Option<&KeyAndCertificate>) -> Result<()> {
    let statement = Statement::Visiting(connection.peer_certificate().context("the relay has shown no certificate")?);
    let pass = identity.map(|identity| identity.sign(&statement)).transpose()?;
    let answer = timeout(KNOCK_TIMEOUT, connection.ask::<()>(&Knock { pass })).await;
    let answer = answer.context("it has no answer from the coordinator").flatten();
    answer.map_err(|error| Disconnected(error.to_string()).into())
}
