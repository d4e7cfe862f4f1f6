//! Mutual TLS under the coordinator's authority.

use crate::Authority;
use crate::authority::KeyAndCertificate;
use anyhow::Result;
use gleaner_core::Hash;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use std::sync::Arc;

pub const MAIN_PROTOCOL: &[u8] = b"gleaner";
pub const ENROLMENT_PROTOCOL: &[u8] = b"gleaner-enrol";

/// A client without a certificate completes the handshake, but can only enrol.
pub fn server_config(authority: &Authority) -> Result<rustls::ServerConfig> {
    let root = CertificateDer::from(authority.certificate.clone());
    let members =
        WebPkiClientVerifier::builder_with_provider(roots(&root)?, provider()).allow_unauthenticated().build()?;
    let own = authority.certify_coordinator()?;
    let mut config = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_client_cert_verifier(members)
        .with_single_cert(vec![own.certificate.into(), root], PrivateKeyDer::Pkcs8(own.key.into()))?;
    config.alpn_protocols = vec![MAIN_PROTOCOL.into(), ENROLMENT_PROTOCOL.into()];
    Ok(config)
}

pub fn client_config(fingerprint: Hash, identity: Option<KeyAndCertificate>) -> Result<rustls::ClientConfig> {
    let builder = rustls::ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(PinnedAuthority { fingerprint, provider: provider() }));
    let (mut config, protocol) = match identity {
        Some(KeyAndCertificate { key, certificate }) => {
            (builder.with_client_auth_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.into()))?, MAIN_PROTOCOL)
        }
        None => (builder.with_no_client_auth(), ENROLMENT_PROTOCOL),
    };
    config.alpn_protocols = vec![protocol.into()];
    Ok(config)
}

fn provider() -> Arc<CryptoProvider> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds everywhere with only a C compiler"
    )]
    let mut provider = ring::default_provider();
    // AES-128 takes a quarter less time for each byte than the default, AES-256.
    provider.cipher_suites.sort_by_key(|suite| *suite != ring::cipher_suite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

fn roots(root: &CertificateDer) -> Result<Arc<RootCertStore>, Error> {
    let mut roots = RootCertStore::empty();
    roots.add(root.clone())?;
    Ok(Arc::new(roots))
}

/// Takes as its only root the certificate in the server's chain that has the invite's fingerprint.
#[derive(Debug)]
struct PinnedAuthority {
    fingerprint: Hash,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for PinnedAuthority {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let root = chain.iter().find(|certificate| Hash::of(certificate) == self.fingerprint);
        let roots = roots(root.ok_or(CertificateError::UnknownIssuer)?)?;
        WebPkiServerVerifier::builder_with_provider(roots, self.provider.clone())
            .build()
            .map_err(|error| Error::General(error.to_string()))?
            .verify_server_cert(end_entity, &[], name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
