//! Trading an invite for a certificate.
//!
//! This protocol is apart from the main one and never changes, so that an outdated PC can always use it.
//! Variants are only ever added at the end.

pub use crate::credentials::{Membership, NewKey};
use crate::link::dial_patiently;
use crate::protocol::Role;
use crate::quic::Purpose;
use crate::{Coordinator, Credentials, Disconnected, Invite, Refusal, Signature, Statement};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// Anyone can send these, so they are small.
pub const MESSAGE_BYTES_MAX: u32 = 4096;

/// Answered by a `Result<Membership, Refusal>`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Enrol {
        secret: [u8; 16],
        /// Of [`Statement::Enrolling`], by the key that is to be certified.
        signature: Signature,
        wanted_name: String,
        joiner: Joiner,
    },
    /// For a PC with no secret, which then gets nothing until it is approved.
    Apply { public_key: [u8; 32], wanted_name: String },
    /// Answered by a [`Verdict`] on this secret, and on the certificate that was shown. It changes nothing.
    Examine { invite: Option<[u8; 16]> },
}

/// An invite for another kind is refused, and not used up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Joiner {
    Person,
    Worker,
    Relay,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub protocol_version: u32,
    pub invite: Option<Result<Role, Refusal>>,
    pub member: Option<Result<MemberFacts, Refusal>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemberFacts {
    pub name: String,
    pub role: Role,
    pub is_replaced: bool,
    pub awaits_approval: bool,
    pub is_drained: bool,
    pub quarantine: Option<String>,
    /// Why the coordinator cannot store blocks.
    pub storage_fault: Option<String>,
}

/// With `earlier` credentials for the same grid it stays the same member, unless that one has been revoked.
pub async fn enrol(
    mut invite: Invite,
    wanted_name: String,
    joiner: Joiner,
    earlier: Option<&Credentials>,
) -> Result<Credentials> {
    if joiner == Joiner::Person {
        // The secret must not pass through one.
        invite.coordinator.relays.clear();
    }
    let present = async |key: NewKey| {
        let (secret, wanted_name) = (invite.secret, wanted_name.clone());
        let signature = key.sign(&Statement::Enrolling(secret))?;
        ask(&invite.coordinator, key, &Request::Enrol { secret, signature, wanted_name, joiner }).await
    };
    if let Some(earlier) = earlier.filter(|earlier| earlier.coordinator.fingerprint == invite.coordinator.fingerprint) {
        match present(NewKey::of(earlier)?).await {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal::Forbidden(_))) => {}
            outcome => return outcome,
        }
    }
    present(NewKey::generate()?).await
}

/// For an invite that is given at every start. `None` if the coordinator is away, and `earlier` is of the same grid.
pub async fn enrol_if_able(
    invite: Invite,
    wanted_name: String,
    joiner: Joiner,
    earlier: Option<&Credentials>,
) -> Result<Option<Credentials>> {
    let is_member = earlier.is_some_and(|earlier| earlier.coordinator.fingerprint == invite.coordinator.fingerprint);
    match enrol(invite, wanted_name, joiner, earlier).await {
        Err(error) if is_member && error.is::<Disconnected>() => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub async fn apply(coordinator: &Coordinator, wanted_name: String) -> Result<Credentials> {
    let key = NewKey::generate()?;
    let request = Request::Apply { public_key: key.public_key(), wanted_name };
    ask(coordinator, key, &request).await
}

async fn ask(coordinator: &Coordinator, key: NewKey, request: &Request) -> Result<Credentials> {
    let connection = dial_patiently(coordinator, Purpose::Enrol).await?;
    let membership = connection.ask(request).await;
    connection.close_and_wait().await;
    Ok(key.into_credentials(coordinator.clone(), membership?))
}
