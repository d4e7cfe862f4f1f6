//! Trading an invite for a certificate.
//!
//! This protocol is apart from the main one and never changes, so that an outdated PC can always use it.
//! Variants are only ever added at the end.

pub use crate::credentials::{Membership, NewKey};
use crate::link::dial_patiently;
use crate::quic::Purpose;
use crate::{Credentials, Invite, Refusal};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// Anyone can send these, so they are small.
pub const MESSAGE_BYTES_MAX: u32 = 4096;

/// Answered by a `Result<Membership, Refusal>`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Enrol { secret: [u8; 16], public_key: [u8; 32], wanted_name: String, as_worker: bool },
}

/// With `earlier` credentials for the same grid it stays the same member, unless that one has been revoked.
pub async fn enrol(
    invite: Invite,
    wanted_name: String,
    as_worker: bool,
    earlier: Option<&Credentials>,
) -> Result<Credentials> {
    let present = async |key: NewKey| {
        let connection = dial_patiently(&invite.coordinator, Purpose::Enrol).await?;
        let (secret, public_key, wanted_name) = (invite.secret, key.public_key(), wanted_name.clone());
        let membership = connection.ask(&Request::Enrol { secret, public_key, wanted_name, as_worker }).await;
        connection.close_and_wait().await;
        anyhow::Ok(key.into_credentials(invite.coordinator.clone(), membership?))
    };
    if let Some(earlier) = earlier.filter(|earlier| earlier.coordinator.fingerprint == invite.coordinator.fingerprint) {
        match present(NewKey::of(earlier)?).await {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal::Forbidden(_))) => {}
            outcome => return outcome,
        }
    }
    present(NewKey::generate()?).await
}
