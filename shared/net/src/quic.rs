//! A connection, and the settings of QUIC that hold on every route.

use crate::Stream;
use crate::authority::KeyAndCertificate;
use crate::bandwidth::Bandwidth;
use crate::compression::Compression;
use crate::error::disconnected;
use crate::traffic::Traffic;
use anyhow::Result;
use gleaner_core::Hash;
use quinn::{ConnectionError, Endpoint, TransportConfig};
use rustls::pki_types::CertificateDer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::timeout;

const STREAM_WINDOW_BYTES: u32 = 4 << 20;
/// Bounds the memory that one peer can fill.
const CONNECTION_WINDOW_BYTES: u32 = 32 << 20;
/// Requests under way on one connection. Further ones wait. quinn keeps room for each, used or not.
pub const STREAMS_USUAL: u32 = 32;
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) enum Purpose {
    Enrol,
    Member(KeyAndCertificate),
    /// To a relay's own grid.
    Lend(KeyAndCertificate),
}

impl Purpose {
    pub fn identity(&self) -> Option<&KeyAndCertificate> {
        match self {
            Self::Member(identity) | Self::Lend(identity) => Some(identity),
            Self::Enrol => None,
        }
    }
}

#[derive(Clone)]
pub struct Connection {
    quic: quinn::Connection,
    endpoint: Endpoint,
    /// The other end of its TCP stream, if it has one.
    tunnel_peer: Option<IpAddr>,
    relay: Option<Arc<str>>,
    compression: Arc<Compression>,
    bandwidth: Arc<Bandwidth>,
    traffic: Arc<Traffic>,
    /// Never sent on. Its receivers learn when the last clone is gone.
    in_use: watch::Sender<()>,
}

impl Connection {
    pub(crate) fn new(quic: quinn::Connection, endpoint: Endpoint, tunnel_peer: Option<IpAddr>) -> Self {
        let (bandwidth, (compression, traffic, in_use)) = (Arc::new(Bandwidth::new(quic.clone())), Default::default());
        Self { quic, endpoint, tunnel_peer, relay: None, compression, bandwidth, traffic, in_use }
    }

    pub(crate) fn through_relay(self, address: &str) -> Self {
        Self { relay: Some(address.into()), ..self }
    }

    /// The address of the relay through which it was dialled.
    pub fn relay(&self) -> Option<&str> {
        self.relay.as_deref()
    }

    /// Whether it runs over TCP and not UDP. That never changes for one connection.
    pub fn is_tunnelled(&self) -> bool {
        self.tunnel_peer.is_some()
    }

    /// The other end's address, or that of the proxy in between.
    pub fn remote_ip(&self) -> IpAddr {
        self.tunnel_peer.unwrap_or_else(|| self.quic.remote_address().ip()).to_canonical()
    }

    /// The hash of the certificate that the other end has shown, which this grid's authority has signed.
    pub fn peer_certificate(&self) -> Option<Hash> {
        peer_certificate(&self.quic)
    }

    /// Whether this end closed it only because UDP or a relay works again. Dial again, and report no fault.
    pub fn has_given_way(&self) -> bool {
        self.traffic.has_given_way()
    }

    /// Holds all sections together to so many bytes a second in each direction, but to no less than 1024.
    /// Messages are not held. A new connection has no limit.
    pub fn limit_bandwidth(&self, bytes_per_second: Option<u64>) {
        self.bandwidth.set(bytes_per_second);
    }

    /// Starts a request whose answers are read from the stream.
    pub async fn start(&self, request: &impl Serialize) -> Result<Stream> {
        let mut stream = self.open_stream().await?;
        stream.sender.send(request).await?;
        Ok(stream)
    }

    pub async fn open_stream(&self) -> Result<Stream> {
        self.stream(self.quic.open_bi().await)
    }

    /// An accepted connection can have little on its way here until this is called. Anyone can get a certificate.
    pub fn trust(&self) {
        self.quic.set_receive_window(CONNECTION_WINDOW_BYTES.into());
    }

    /// In place of [`STREAMS_USUAL`].
    pub fn allow_streams(&self, count: u32) {
        self.quic.set_max_concurrent_bi_streams(count.into());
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

    pub(crate) fn bandwidth(&self) -> &Bandwidth {
        &self.bandwidth
    }

    pub(crate) fn traffic(&self) -> &Arc<Traffic> {
        &self.traffic
    }

    /// For a task that watches over the connection and must not keep it open.
    pub(crate) fn dropped(&self) -> impl Future<Output = ()> + use<> {
        let mut in_use = self.in_use.subscribe();
        async move { _ = in_use.changed().await }
    }

    /// Closes it at a quiet moment once there is a better way. This does not keep it open.
    pub(crate) fn give_way_after<F: Future>(&self, better_way: F) -> impl Future<Output = ()> + use<F> {
        let (quic, traffic, dropped) = (self.quic.clone(), self.traffic.clone(), self.dropped());
        async move {
            let give_way = async {
                better_way.await;
                traffic.give_way().await;
            };
            tokio::select! {
                () = give_way => quic.close(0u8.into(), b""),
                _ = quic.closed() => {}
                () = dropped => {}
            }
        }
    }

    fn stream(&self, halves: Result<(quinn::SendStream, quinn::RecvStream), ConnectionError>) -> Result<Stream> {
        let (send, receive) = halves.map_err(disconnected)?;
        Ok(Stream::new(self.clone(), send, receive))
    }
}

pub(crate) fn peer_certificate(quic: &quinn::Connection) -> Option<Hash> {
    Some(Hash::of(quic.peer_identity()?.downcast::<Vec<CertificateDer>>().ok()?.first()?))
}

pub(crate) fn transport() -> TransportConfig {
    let mut transport = TransportConfig::default();
    transport
        .stream_receive_window(STREAM_WINDOW_BYTES.into())
        .receive_window(CONNECTION_WINDOW_BYTES.into())
        .send_window(2 * u64::from(STREAM_WINDOW_BYTES))
        // The one that carries limits on bandwidth.
        .max_concurrent_uni_streams(1u8.into())
        .datagram_receive_buffer_size(None)
        .initial_rtt(Duration::from_millis(50))
        .max_idle_timeout(Some(IDLE_TIMEOUT.try_into().expect("the timeout is small")));
    transport
}

pub(crate) async fn close_endpoint(endpoint: &Endpoint) {
    endpoint.close(0u8.into(), b"");
    // The goodbye is sent at once; the rest of the wait would only be for stray packets.
    let _ = timeout(Duration::from_millis(5), endpoint.wait_idle()).await;
}
