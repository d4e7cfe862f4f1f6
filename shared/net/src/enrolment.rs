//! Trading an invite for a certificate.
//!
//! This protocol is apart from the main one and never changes, so that an outdated PC can always use it.
//! Variants are only ever added at the end.

pub use crate::credentials::{Membership, NewKey};
use crate::link::dial_patiently;
use crate::quic::Purpose;
use crate::{Credentials, Invite};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// Anyone can send these, so they are small.
pub const MESSAGE_BYTES_MAX: u32 = 4096;

/// Answered by a `Result<Membership, Refusal>`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Enrol { secret: [u8; 16], public_key: [u8; 32], wanted_name: String, as_worker: bool },
}

pub async fn enrol(invite: Invite, wanted_name: String, as_worker: bool) -> Result<Credentials> {
    let key = NewKey::generate()?;
    let connection = dial_patiently(&invite.coordinator, Purpose::Enrol).await?;
    let request = Request::Enrol { secret: invite.secret, public_key: key.public_key(), wanted_name, as_worker };
    let membership = connection.ask(&request).await;
    connection.close_and_wait().await;
    Ok(key.into_credentials(invite.coordinator, membership?))
}
