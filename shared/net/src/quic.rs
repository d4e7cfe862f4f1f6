//! Listening, dialling, and the settings of QUIC.

use crate::authority::{COORDINATOR_NAME, KeyAndCertificate};
use crate::compression::Compression;
use crate::error::disconnected;
use crate::{Authority, Coordinator, Disconnected, Stream, tls};
use anyhow::{Context, Result, anyhow};
use gleaner_core::Hash;
use quinn::crypto::rustls::{HandshakeData, QuicClientConfig, QuicServerConfig};
use quinn::{ConnectionError, Endpoint, EndpointConfig, MtuDiscoveryConfig, TokioRuntime, TransportConfig};
use quinn_proto::HashedConnectionIdGenerator;
use ring::hmac;
use rustls::pki_types::CertificateDer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinSet;
use tokio::time::timeout;

/// quinn hands the system ten datagrams at once, and together they must stay under 64 KiB.
const DATAGRAM_BYTES_MAX: u16 = 6500;
/// Within one machine, as for the coordinator's own cores, one datagram can be as large as those ten.
const LOOPBACK_DATAGRAM_BYTES_MAX: u16 = 65_000;
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
const STREAM_WINDOW_BYTES: u32 = 4 << 20;
/// Bounds the memory that one peer can fill.
const CONNECTION_WINDOW_BYTES: u32 = 32 << 20;
const STREAMS_MAX: u32 = 1024;
/// Keeps a path through NAT open, and finds a restarted coordinator soon.
const KEEP_ALIVE: Duration = Duration::from_secs(2);
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
/// A handshake backs off without limit, so a fresh one finds a returning coordinator sooner.
const DIAL_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Listener {
    endpoint: Endpoint,
    for_loopback: Arc<quinn::ServerConfig>,
}

/// Who is at the other end of an accepted connection.
pub enum Visitor {
    /// The hash of a certificate that this coordinator's authority signed.
    Certified(Hash),
    Enrolling,
}

impl Listener {
    pub fn bind(address: SocketAddr, authority: &Authority) -> Result<Self> {
        let mut server =
            quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls::server_config(authority)?)?));
        let [remote, for_loopback] = [false, true].map(|is_loopback| {
            let mut transport = transport(is_loopback);
            transport.max_concurrent_bidi_streams(STREAMS_MAX.into());
            server.transport_config(Arc::new(transport)).clone()
        });
        let mut config = EndpointConfig::default();
        let connection_id_key = authority.connection_id_key;
        config
            .reset_key(Arc::new(hmac::Key::new(hmac::HMAC_SHA256, &authority.reset_key)))
            .cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(connection_id_key)))
            .min_reset_interval(Duration::ZERO);
        let endpoint =
            endpoint(address, config, Some(remote)).with_context(|| format!("cannot listen on UDP {address}"))?;
        Ok(Self { endpoint, for_loopback: Arc::new(for_loopback) })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.endpoint.local_addr()?)
    }

    /// Returns the handshake unfinished, so that a slow one holds up no other.
    pub async fn accept(&self) -> Option<impl Future<Output = Result<(Connection, Visitor)>> + use<>> {
        let (incoming, endpoint) = (self.endpoint.accept().await?, self.endpoint.clone());
        let connecting = match incoming.remote_address().ip().to_canonical().is_loopback() {
            true => incoming.accept_with(self.for_loopback.clone()),
            false => incoming.accept(),
        };
        Some(async move {
            let quic = connecting?.await?;
            let handshake = quic.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
            let chain = quic.peer_identity().and_then(|identity| identity.downcast::<Vec<CertificateDer>>().ok());
            let visitor = match handshake.and_then(|handshake| handshake.protocol).as_deref() {
                Some(tls::ENROLMENT_PROTOCOL) => Visitor::Enrolling,
                _ => Visitor::Certified(Hash::of(
                    chain.as_ref().and_then(|chain| chain.first()).context("no certificate")?,
                )),
            };
            Ok((Connection::new(quic, endpoint), visitor))
        })
    }

    pub async fn close(&self) {
        close_endpoint(&self.endpoint).await;
    }
}

pub(crate) enum Purpose {
    Enrol,
    Member(KeyAndCertificate),
}

#[derive(Clone)]
pub struct Connection {
    quic: quinn::Connection,
    endpoint: Endpoint,
    compression: Arc<Compression>,
}

impl Connection {
    fn new(quic: quinn::Connection, endpoint: Endpoint) -> Self {
        Self { quic, endpoint, compression: Arc::default() }
    }

    /// Tries all of the coordinator's addresses at once.
    pub(crate) async fn dial(coordinator: &Coordinator, purpose: &Purpose) -> Result<Self> {
        let identity = if let Purpose::Member(identity) = purpose { Some(identity.clone()) } else { None };
        let tls = QuicClientConfig::try_from(tls::client_config(coordinator.fingerprint, identity)?)?;
        let config = quinn::ClientConfig::new(Arc::new(tls));

        let mut attempts = JoinSet::new();
        for address in coordinator.addresses.clone() {
            attempts.spawn(dial_name(address, config.clone()));
        }
        first_success(attempts)
            .await
            .map_err(|cause| Disconnected(format!("cannot reach the coordinator at {coordinator}: {cause:#}")).into())
    }

    /// Starts a request whose answers are read from the stream.
    pub async fn start(&self, request: &impl Serialize) -> Result<Stream> {
        let mut stream = self.stream(self.quic.open_bi().await)?;
        stream.sender.send(request).await?;
        Ok(stream)
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: &impl Serialize) -> Result<T> {
        self.start(request).await?.receiver.answer().await
    }

    pub async fn next_stream(&self) -> Result<Stream> {
        self.stream(self.quic.accept_bi().await)
    }

    pub fn is_closed(&self) -> bool {
        self.quic.close_reason().is_some()
    }

    pub async fn closed(&self) {
        self.quic.closed().await;
    }

    pub fn close(&self) {
        self.quic.close(0u8.into(), b"");
    }

    /// For a dialled connection: lets the goodbye leave before the process ends.
    pub async fn close_and_wait(&self) {
        close_endpoint(&self.endpoint).await;
    }

    /// What the path carries, in bytes a second, by the congestion controller's reckoning.
    pub(crate) fn speed(&self) -> f64 {
        let path = self.quic.stats().path;
        path.cwnd as f64 / path.rtt.as_secs_f64().max(1e-6)
    }

    pub(crate) fn compression(&self) -> &Compression {
        &self.compression
    }

    fn stream(&self, halves: Result<(quinn::SendStream, quinn::RecvStream), ConnectionError>) -> Result<Stream> {
        let (send, receive) = halves.map_err(disconnected)?;
        Ok(Stream::new(self.clone(), send, receive))
    }
}

async fn dial_name(name: String, config: quinn::ClientConfig) -> Result<Connection> {
    let mut attempts = JoinSet::new();
    for address in tokio::net::lookup_host(&name).await.with_context(|| format!("cannot look up {name}"))? {
        attempts.spawn(dial_address(address, config.clone()));
    }
    first_success(attempts).await
}

async fn dial_address(address: SocketAddr, mut config: quinn::ClientConfig) -> Result<Connection> {
    let mut transport = transport(address.ip().is_loopback());
    transport.max_concurrent_bidi_streams(0u8.into()).keep_alive_interval(Some(KEEP_ALIVE));
    config.transport_config(Arc::new(transport));
    let own = match address.ip() {
        IpAddr::V4(ip) => IpAddr::V4(if ip.is_loopback() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }),
        IpAddr::V6(ip) => IpAddr::V6(if ip.is_loopback() { Ipv6Addr::LOCALHOST } else { Ipv6Addr::UNSPECIFIED }),
    };
    let endpoint = endpoint((own, 0).into(), EndpointConfig::default(), None)?;
    match timeout(DIAL_TIMEOUT, endpoint.connect_with(config, address, COORDINATOR_NAME)?).await {
        Ok(Ok(quic)) => Ok(Connection::new(quic, endpoint)),
        Ok(Err(ConnectionError::TransportError(error))) => {
            Err(anyhow!("what answers there is not the coordinator that made the invite ({})", error.reason))
        }
        Ok(Err(error)) => Err(error.into()),
        Err(_) => Err(anyhow!(
            "no answer; check that `gleaner serve` is running and that UDP port {} is open",
            address.port()
        )),
    }
}

/// If all fail, gives each distinct cause.
async fn first_success(mut attempts: JoinSet<Result<Connection>>) -> Result<Connection> {
    let mut causes = Vec::new();
    while let Some(attempt) = attempts.join_next().await {
        match attempt?.map_err(|error| format!("{error:#}")) {
            Ok(connection) => return Ok(connection),
            Err(cause) if causes.contains(&cause) => {}
            Err(cause) => causes.push(cause),
        }
    }
    Err(anyhow!(causes.join("; ")))
}

fn endpoint(address: SocketAddr, mut config: EndpointConfig, server: Option<quinn::ServerConfig>) -> Result<Endpoint> {
    let socket = socket2::Socket::from(std::net::UdpSocket::bind(address)?);
    // The system may grant less, or refuse, which only costs speed.
    let _ = (socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES), socket.set_send_buffer_size(SOCKET_BUFFER_BYTES));
    config.max_udp_payload_size(LOOPBACK_DATAGRAM_BYTES_MAX)?;
    Ok(Endpoint::new(config, server, socket.into(), Arc::new(TokioRuntime))?)
}

fn transport(is_loopback: bool) -> TransportConfig {
    let mut discovery = MtuDiscoveryConfig::default();
    discovery.upper_bound(if is_loopback { LOOPBACK_DATAGRAM_BYTES_MAX } else { DATAGRAM_BYTES_MAX });
    let mut transport = TransportConfig::default();
    transport
        .enable_segmentation_offload(!is_loopback)
        .mtu_discovery_config(Some(discovery))
        .stream_receive_window(STREAM_WINDOW_BYTES.into())
        .receive_window(CONNECTION_WINDOW_BYTES.into())
        .send_window(2 * u64::from(STREAM_WINDOW_BYTES))
        .max_concurrent_uni_streams(0u8.into())
        .datagram_receive_buffer_size(None)
        .initial_rtt(Duration::from_millis(50))
        .max_idle_timeout(Some(IDLE_TIMEOUT.try_into().expect("the timeout is small")));
    transport
}

async fn close_endpoint(endpoint: &Endpoint) {
    endpoint.close(0u8.into(), b"");
    // The goodbye is sent at once; the rest of the wait would only be for stray packets.
    let _ = timeout(Duration::from_millis(5), endpoint.wait_idle()).await;
}
