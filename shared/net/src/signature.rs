//! A member's own word, for where its connection proves nothing: before it has a certificate, and behind a relay.
//!
//! Enrolment and upkeep use it, so its form never changes.

use crate::Refusal;
use anyhow::Result;
use gleaner_core::{Hash, encode};
use rcgen::{KeyPair, SigningKey};
use ring::signature::{ED25519, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

/// Keeps these apart from what the same key signs in a handshake.
const CONTEXT: &str = "Gleaner statement";

#[derive(Serialize)]
pub enum Statement {
    /// "I join by the invite with this secret."
    Enrolling([u8; 16]),
    /// "This public key is my next."
    Rekeying([u8; 32]),
    /// "The relay that shows this certificate may carry my requests."
    Visiting(Hash),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    pub public_key: [u8; 32],
    bytes: Vec<u8>,
}

impl Signature {
    pub(crate) fn new(key: &KeyPair, statement: &Statement) -> Result<Self> {
        Ok(Self { public_key: key.public_key_raw().try_into()?, bytes: key.sign(&encode(&(CONTEXT, statement)))? })
    }

    /// The public key of whoever has made the statement.
    pub fn signer(&self, statement: &Statement) -> Result<&[u8; 32], Refusal> {
        let verdict =
            UnparsedPublicKey::new(&ED25519, self.public_key).verify(&encode(&(CONTEXT, statement)), &self.bytes);
        verdict
            .map(|()| &self.public_key)
            .map_err(|_| Refusal::Forbidden("the signature does not match its key".into()))
    }
}
