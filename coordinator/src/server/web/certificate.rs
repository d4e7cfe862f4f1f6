//! The dashboard's certificate. The grid's authority cannot sign it, since browsers do not take Ed25519.

use anyhow::Result;
use gleaner_core::{bad_input, write_private_file};
use ring::digest::{SHA256, digest};
use rustls::pki_types::pem::{Error, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::path::Path;
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;

pub struct Certificate {
    /// Never empty.
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

impl Certificate {
    pub fn read(chain_file: &Path, key_file: &Path) -> Result<Self> {
        let unreadable =
            |what: &str, file: &Path, error| bad_input!("cannot read {what} in PEM from {}: {error}", file.display());
        let chain = CertificateDer::pem_file_iter(chain_file)
            .and_then(Iterator::collect)
            .and_then(|chain: Vec<_>| if chain.is_empty() { Err(Error::NoItemsFound) } else { Ok(chain) })
            .map_err(|error| unreadable("a certificate", chain_file, error))?;
        let key = PrivateKeyDer::from_pem_file(key_file)
            .map_err(|error| unreadable("a private key with no password", key_file, error))?;
        Ok(Self { chain, key })
    }

    /// It is kept while the name stays, so that a browser asks about it only once.
    pub fn own(file: &Path, host: &str) -> Result<Self> {
        let heading = format!("For {host}\n");
        if !std::fs::read_to_string(file).is_ok_and(|kept| kept.starts_with(&heading)) {
            let made = rcgen::generate_simple_self_signed([host.into(), "localhost".into()])?;
            write_private_file(file, [heading, made.cert.pem(), made.signing_key.serialize_pem()].concat().as_bytes())?;
        }
        Self::read(file, file)
    }

    /// As browsers show it.
    pub fn fingerprint(&self) -> String {
        digest(&SHA256, &self.chain[0]).as_ref().iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
    }

    pub fn into_acceptor(self) -> Result<TlsAcceptor> {
        let config = rustls::ServerConfig::builder_with_provider(gleaner_net::tls_provider())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_single_cert(self.chain, self.key);
        Ok(Arc::new(config.map_err(|error| bad_input!("--web-key does not suit --web-cert: {error}"))?).into())
    }
}
