//! Mutual TLS under the coordinator's authority.

use crate::authority::{Host, KeyAndCertificate};
use anyhow::Result;
use gleaner_core::Hash;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::time_provider::TimeProvider;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use std::sync::Arc;
use std::time::Duration;

pub const MAIN_PROTOCOL: &[u8] = b"gleaner";
pub const ENROLMENT_PROTOCOL: &[u8] = b"gleaner-enrol";
pub const PROBE_PROTOCOL: &[u8] = b"gleaner-probe";
pub const LENDING_PROTOCOL: &[u8] = b"gleaner-lend";
const EPOCH: UnixTime = UnixTime::since_unix_epoch(Duration::ZERO);

/// A client without a certificate completes the handshake, but can only enrol.
pub fn server_config(host: &Host) -> Result<rustls::ServerConfig> {
    let root = CertificateDer::from(host.authority.clone());
    let members =
        WebPkiClientVerifier::builder_with_provider(roots(&root)?, provider()).allow_unauthenticated().build()?;
    let mut config = serve(host, members)?;
    config.alpn_protocols = [MAIN_PROTOCOL, ENROLMENT_PROTOCOL, PROBE_PROTOCOL].map(Vec::from).into();
    config.alpn_protocols.extend(host.is_relay.then(|| LENDING_PROTOCOL.into()));
    Ok(config)
}

/// For the outside of a tunnel. Members prove who they are inside it.
pub fn tunnel_server_config(host: &Host) -> Result<rustls::ServerConfig> {
    let mut config = serve(host, WebPkiClientVerifier::no_client_auth())?;
    config.send_tls13_tickets = 0;
    Ok(config)
}

fn serve(host: &Host, clients: Arc<dyn ClientCertVerifier>) -> Result<rustls::ServerConfig> {
    let own = host.own.clone();
    let chain = vec![own.certificate.into(), host.authority.clone().into()];
    Ok(rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_client_cert_verifier(clients)
        .with_single_cert(chain, PrivateKeyDer::Pkcs8(own.key.into()))?)
}

pub fn client_config(
    fingerprint: Hash,
    name: &'static str,
    identity: Option<KeyAndCertificate>,
) -> Result<rustls::ClientConfig> {
    let builder = rustls::ClientConfig::builder_with_details(provider(), Arc::new(NoClock))
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(PinnedAuthority { fingerprint, name, provider: provider() }));
    let mut config = match identity {
        Some(KeyAndCertificate { key, certificate }) => {
            builder.with_client_auth_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.into()))?
        }
        None => builder.with_no_client_auth(),
    };
    config.resumption = rustls::client::Resumption::disabled();
    Ok(config)
}

/// rustls would panic on a clock that is set before 1970.
#[derive(Debug)]
struct NoClock;

impl TimeProvider for NoClock {
    fn current_time(&self) -> Option<UnixTime> {
        Some(EPOCH)
    }
}

pub fn provider() -> Arc<CryptoProvider> {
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
/// Neither the name that was dialled nor the PC's clock has a say.
#[derive(Debug)]
struct PinnedAuthority {
    fingerprint: Hash,
    name: &'static str,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for PinnedAuthority {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        chain: &[CertificateDer],
        _: &ServerName,
        ocsp_response: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let root = chain.iter().find(|certificate| Hash::of(certificate) == self.fingerprint);
        let roots = roots(root.ok_or(CertificateError::UnknownIssuer)?)?;
        let verifier = WebPkiServerVerifier::builder_with_provider(roots, self.provider.clone())
            .build()
            .map_err(|error| Error::General(error.to_string()))?;
        let name = ServerName::try_from(self.name).expect("it is a DNS name");
        let verify_at = |time| verifier.verify_server_cert(end_entity, &[], &name, ocsp_response, time);
        match verify_at(EPOCH) {
            Err(Error::InvalidCertificate(CertificateError::NotValidYetContext { not_before, .. })) => {
                verify_at(not_before)
            }
            outcome => outcome,
        }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Authority;
    use crate::authority::{COORDINATOR_NAME, RELAY_NAME};

    #[test]
    fn only_the_pinned_authority_is_accepted_whatever_the_date() {
        let [ours, other] = [(); 2].map(|()| Authority::generate().unwrap());
        let verifier =
            PinnedAuthority { fingerprint: ours.fingerprint(), name: COORDINATOR_NAME, provider: provider() };
        let (chain, name) =
            ([ours.coordinator_host().unwrap().authority.into()], ServerName::try_from("grid.example").unwrap());
        for year in [1970, 2100, 9999] {
            let now = UnixTime::since_unix_epoch(Duration::from_secs((year - 1970) * 31_556_952));
            let is_accepted = |signer: &Authority| {
                let certificate = signer.coordinator_host().unwrap().own.certificate.into();
                verifier.verify_server_cert(&certificate, &chain, &name, &[], now).is_ok()
            };
            assert!(is_accepted(&ours) && !is_accepted(&other), "{year}");
        }
    }

    #[test]
    fn neither_a_relay_nor_a_member_passes_for_the_coordinator() {
        let (authority, key) =
            (Authority::generate().unwrap(), crate::enrolment::NewKey::generate().unwrap().public_key());
        let (licence, member) = (authority.license_relay(&key).unwrap(), authority.certify_member(&key).unwrap());
        let passes_as = |name, certificate: &[u8]| {
            let verifier = PinnedAuthority { fingerprint: authority.fingerprint(), name, provider: provider() };
            let (chain, dialled) = ([licence.authority[..].into()], name.try_into().unwrap());
            verifier.verify_server_cert(&certificate.into(), &chain, &dialled, &[], EPOCH).is_ok()
        };
        assert!(passes_as(RELAY_NAME, &licence.certificate) && !passes_as(COORDINATOR_NAME, &licence.certificate));
        assert!(!passes_as(RELAY_NAME, &member) && !passes_as(COORDINATOR_NAME, &member));
    }
}
