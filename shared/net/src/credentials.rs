//! What a member keeps in order to connect.

use crate::authority::{KeyAndCertificate, generate_key};
use crate::protocol::Role;
use crate::{Connection, Coordinator, Signature, Statement};
use anyhow::{Context, Result, ensure};
use gleaner_core::{decode, encode, write_private_file};
use serde::{Deserialize, Serialize};
use std::io::ErrorKind;
use std::path::Path;

const FILE_VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub coordinator: Coordinator,
    pub name: String,
    pub role: Role,
    pub(crate) identity: KeyAndCertificate,
}

/// What enrolment grants. Its form never changes.
#[derive(Serialize, Deserialize)]
pub struct Membership {
    pub name: String,
    pub role: Role,
    pub certificate: Vec<u8>,
}

/// A private key that has yet to be certified. It never leaves this machine.
pub struct NewKey(rcgen::KeyPair);

impl NewKey {
    pub fn generate() -> Result<Self> {
        generate_key().map(Self)
    }

    pub(crate) fn of(credentials: &Credentials) -> Result<Self> {
        Ok(Self(credentials.identity.key[..].try_into()?))
    }

    pub fn public_key(&self) -> [u8; 32] {
        self.0.public_key_raw().try_into().expect("an Ed25519 key has 32 bytes")
    }

    pub fn sign(&self, statement: &Statement) -> Result<Signature> {
        Signature::new(&self.0, statement)
    }

    pub fn into_credentials(self, coordinator: Coordinator, membership: Membership) -> Credentials {
        let Membership { name, role, certificate } = membership;
        Credentials {
            coordinator,
            name,
            role,
            identity: KeyAndCertificate { key: self.0.serialize_der(), certificate },
        }
    }
}

impl Credentials {
    /// `None` if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let load = || {
            let bytes = match std::fs::read(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                bytes => bytes?,
            };
            let version: u32 = decode(&bytes)?;
            ensure!(version == FILE_VERSION, "it has version {version}, and this program reads version {FILE_VERSION}");
            Ok(Some(decode::<(u32, Self)>(&bytes)?.1))
        };
        load().with_context(|| format!("cannot read the credentials in {}", path.display()))
    }

    /// Where the connection goes, and in whose name.
    pub fn describe(&self, connection: &Connection) -> String {
        let through = connection.relay().map(|relay| format!(", through the relay at {relay}"));
        format!("{} as {}{}", self.coordinator.addresses.join(","), self.name, through.unwrap_or_default())
    }

    pub fn public_key(&self) -> Result<[u8; 32]> {
        Ok(NewKey::of(self)?.public_key())
    }

    pub fn sign(&self, statement: &Statement) -> Result<Signature> {
        self.identity.sign(statement)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_private_file(path, &encode(&(FILE_VERSION, self)))
    }
}
