//! The coordinator's own certificate authority.

use crate::relaying::Licence;
use crate::{Signature, Statement};
use anyhow::Result;
use gleaner_core::Hash;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    PKCS_ED25519, PublicKeyData, SignatureAlgorithm,
};
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};

/// A coordinator is recognised by its authority, so one name serves at any address.
pub(crate) const COORDINATOR_NAME: &str = "coordinator.gleaner.invalid";
pub(crate) const RELAY_NAME: &str = "relay.gleaner.invalid";

/// Certificates are valid at any date, so no clock matters. One ends by revocation, or when its successor is used.
#[derive(Clone, Serialize, Deserialize)]
pub struct Authority {
    key: Vec<u8>,
    certificate: Vec<u8>,
    reset_key: [u8; 32],
    connection_id_key: u64,
}

/// All that a coordinator or a relay needs in order to listen.
pub(crate) struct Host {
    pub own: KeyAndCertificate,
    pub authority: Vec<u8>,
    pub is_relay: bool,
    /// The same across restarts, so that clients learn at once that their connection is gone.
    pub reset_key: [u8; 32],
    pub connection_id_key: u64,
}

/// A private key in PKCS #8, and its certificate.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeyAndCertificate {
    pub key: Vec<u8>,
    pub certificate: Vec<u8>,
}

impl KeyAndCertificate {
    pub fn sign(&self, statement: &Statement) -> Result<Signature> {
        Signature::new(&self.key[..].try_into()?, statement)
    }

    pub fn relay_host(&self, Licence { certificate, authority }: Licence) -> Host {
        let derived = |purpose| blake3::derive_key(purpose, &self.key);
        Host {
            own: Self { key: self.key.clone(), certificate },
            authority,
            is_relay: true,
            reset_key: derived("Gleaner relay's reset key"),
            connection_id_key: u64::from_le_bytes(*derived("Gleaner relay's id key").first_chunk().expect("it has 32")),
        }
    }
}

impl Authority {
    pub fn generate() -> Result<Self> {
        let key = generate_key()?;
        let certificate = authority_params().self_signed(&key)?.der().to_vec();
        let connection_id_key = u64::from_le_bytes(random_bytes());
        Ok(Self { key: key.serialize_der(), certificate, reset_key: random_bytes(), connection_id_key })
    }

    pub fn fingerprint(&self) -> Hash {
        Hash::of(&self.certificate)
    }

    /// The same Ed25519 key always gets the same certificate.
    pub fn certify_member(&self, public_key: &[u8; 32]) -> Result<Vec<u8>> {
        self.sign(params("Gleaner member"), ExtendedKeyUsagePurpose::ClientAuth, &MemberKey(public_key))
    }

    pub fn license_relay(&self, public_key: &[u8; 32]) -> Result<Licence> {
        let certificate = self.certify_host("Gleaner relay", RELAY_NAME, &MemberKey(public_key))?;
        Ok(Licence { certificate, authority: self.certificate.clone() })
    }

    pub(crate) fn coordinator_host(&self) -> Result<Host> {
        let (key, &Self { reset_key, connection_id_key, .. }) = (generate_key()?, self);
        let certificate = self.certify_host("Gleaner coordinator", COORDINATOR_NAME, &key)?;
        let own = KeyAndCertificate { key: key.serialize_der(), certificate };
        Ok(Host { own, authority: self.certificate.clone(), is_relay: false, reset_key, connection_id_key })
    }

    fn certify_host(&self, common_name: &str, dns_name: &str, key: &impl PublicKeyData) -> Result<Vec<u8>> {
        let mut params = params(common_name);
        params.subject_alt_names.push(rcgen::SanType::DnsName(dns_name.try_into()?));
        self.sign(params, ExtendedKeyUsagePurpose::ServerAuth, key)
    }

    fn sign(
        &self,
        mut params: CertificateParams,
        purpose: ExtendedKeyUsagePurpose,
        subject: &impl PublicKeyData,
    ) -> Result<Vec<u8>> {
        params.extended_key_usages.push(purpose);
        let issuer = Issuer::new(authority_params(), KeyPair::try_from(&self.key[..])?);
        Ok(params.signed_by(subject, &issuer)?.der().to_vec())
    }
}

pub(crate) fn generate_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ED25519)?)
}

pub fn random_bytes<const COUNT: usize>() -> [u8; COUNT] {
    let mut bytes = [0; COUNT];
    SystemRandom::new().fill(&mut bytes).expect("the system provides random numbers");
    bytes
}

fn params(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

fn authority_params() -> CertificateParams {
    let mut params = params("Gleaner authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages.push(KeyUsagePurpose::KeyCertSign);
    params
}

struct MemberKey<'a>(&'a [u8; 32]);

impl PublicKeyData for MemberKey<'_> {
    fn der_bytes(&self) -> &[u8] {
        self.0
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &PKCS_ED25519
    }
}
