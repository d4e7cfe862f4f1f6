//! One try at reaching the coordinator or a relay, by UDP or by a tunnel, at all of its addresses at once.

use crate::authority::{COORDINATOR_NAME, KeyAndCertificate, RELAY_NAME};
use crate::error::{Obstacle, Obstacles};
use crate::routes::Route;
use crate::tunnel::{self, Tunnel};
use crate::{proxy, tls, udp};
use anyhow::Result;
use quinn::crypto::rustls::QuicClientConfig;
use quinn::{ConnectionError, Endpoint, EndpointConfig, TransportConfig};
use rustls::pki_types::ServerName;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

/// Keeps a path through NAT open, and finds a restarted coordinator soon.
const KEEP_ALIVE: Duration = Duration::from_secs(2);
/// For each step. A handshake backs off without limit, so a fresh one finds a returning coordinator sooner.
const STEP_TIMEOUT: Duration = Duration::from_secs(3);
/// Between one TCP connection and the next, so that the coordinator usually sees only one.
const STAGGER: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Dialler {
    addresses: Vec<String>,
    /// What the other end's certificate must call it.
    name: &'static str,
    quic: Arc<QuicClientConfig>,
    outer: TlsConnector,
}

pub struct Dialled {
    pub quic: quinn::Connection,
    pub endpoint: Endpoint,
    pub tunnel: Option<Tunnel>,
    pub proxy: Option<String>,
}

impl Dialler {
    pub fn new(route: &Route, identity: Option<KeyAndCertificate>, protocol: &[u8]) -> Result<Self> {
        let name = if route.is_relay { RELAY_NAME } else { COORDINATOR_NAME };
        let mut inner = tls::client_config(route.fingerprint, name, identity)?;
        inner.alpn_protocols = vec![protocol.into()];
        let outer = Arc::new(tls::client_config(route.fingerprint, name, None)?).into();
        Ok(Self { addresses: route.addresses.clone(), name, quic: Arc::new(inner.try_into()?), outer })
    }

    pub async fn by_udp(&self) -> Result<Dialled, Obstacles> {
        first_success(self.addresses.iter().map(|name| {
            let (dialler, name) = (self.clone(), name.clone());
            async move {
                first_success(look_up(&name).await?.into_iter().map(|address| dialler.clone().udp_to(address))).await
            }
        }))
        .await
    }

    pub async fn by_tunnel(&self) -> Result<Dialled, Obstacles> {
        let ways = self.addresses.iter().flat_map(|name| [(name.clone(), false), (name.clone(), true)]);
        let (stream, proxy) = first_success(ways.zip(0..).map(|((name, is_proxied), turn)| {
            let dialler = self.clone();
            async move {
                sleep(STAGGER * turn).await;
                dialler.tls_to(name, is_proxied).await
            }
        }))
        .await?;
        self.dig(stream, proxy).await
    }

    /// By that one way. Where no proxy applies, it fails with no obstacle.
    pub async fn by_tunnel_to(&self, name: String, is_proxied: bool) -> Result<Dialled, Obstacles> {
        let (stream, proxy) = self.clone().tls_to(name, is_proxied).await?;
        self.dig(stream, proxy).await
    }

    async fn dig(&self, stream: TlsStream<TcpStream>, proxy: Option<String>) -> Result<Dialled, Obstacles> {
        let mut tunnel = Tunnel::new(stream.into(), None).map_err(Obstacle::other)?;
        let endpoint = tunnel.endpoint.clone();
        let shake = self.shake(&endpoint, tunnel::ADDRESS, tunnel::transport());
        let quic = tunnel.during(shake).await.map_err(Obstacle::other)??.ok_or(Obstacle::SilentTcp)?;
        Ok(Dialled { quic, endpoint, tunnel: Some(tunnel), proxy })
    }

    async fn udp_to(self, address: SocketAddr) -> Result<Dialled, Obstacles> {
        let own = match address.ip() {
            IpAddr::V4(ip) => IpAddr::V4(if ip.is_loopback() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }),
            IpAddr::V6(ip) => IpAddr::V6(if ip.is_loopback() { Ipv6Addr::LOCALHOST } else { Ipv6Addr::UNSPECIFIED }),
        };
        let endpoint = UdpSocket::bind((own, 0))
            .map_err(Into::into)
            .and_then(|socket| udp::endpoint(socket, EndpointConfig::default(), None))
            .map_err(|error| Obstacle::NoUdpSocket(error.to_string()))?;
        let quic = self.shake(&endpoint, address, udp::transport(address.ip().is_loopback())).await?;
        Ok(Dialled { quic: quic.ok_or(Obstacle::SilentUdp)?, endpoint, tunnel: None, proxy: None })
    }

    /// `None` if nothing answers.
    async fn shake(
        &self,
        endpoint: &Endpoint,
        address: SocketAddr,
        mut transport: TransportConfig,
    ) -> Result<Option<quinn::Connection>, Obstacle> {
        transport.max_concurrent_bidi_streams(0u8.into()).keep_alive_interval(Some(KEEP_ALIVE));
        let mut config = quinn::ClientConfig::new(self.quic.clone());
        config.transport_config(Arc::new(transport));
        let connecting = endpoint.connect_with(config, address, self.name).map_err(Obstacle::other)?;
        timeout(STEP_TIMEOUT, connecting).await.ok().transpose().map_err(|error| match error {
            ConnectionError::TransportError(error) => Obstacle::Impostor(error.reason),
            error => Obstacle::other(error),
        })
    }

    async fn tls_to(self, name: String, is_proxied: bool) -> Result<(TlsStream<TcpStream>, Option<String>), Obstacles> {
        if is_proxied { self.tls_through_proxy(name).await } else { self.tls_directly(name).await }
    }

    async fn tls_directly(self, name: String) -> Result<(TlsStream<TcpStream>, Option<String>), Obstacles> {
        let stream = first_success(look_up(&name).await?.into_iter().zip(0..).map(|(address, turn)| {
            let (dialler, name) = (self.clone(), name.clone());
            async move {
                sleep(STAGGER * turn).await;
                let stream = timeout(STEP_TIMEOUT, TcpStream::connect(address)).await.ok().and_then(Result::ok);
                Ok(dialler.secure(&name, stream.ok_or(Obstacle::SilentTcp)?).await?)
            }
        }));
        Ok((stream.await?, None))
    }

    async fn tls_through_proxy(self, name: String) -> Result<(TlsStream<TcpStream>, Option<String>), Obstacles> {
        let (stream, proxy) = proxy::connect(&name).await?.ok_or_else(Obstacles::default)?;
        Ok((self.secure(&name, stream).await?, Some(proxy)))
    }

    async fn secure(&self, name: &str, stream: TcpStream) -> Result<TlsStream<TcpStream>, Obstacle> {
        stream.set_nodelay(true).map_err(Obstacle::other)?;
        // Filters compare the name in the handshake with the one that was dialled.
        let host = name.rsplit_once(':').and_then(|(host, _)| ServerName::try_from(host.to_owned()).ok());
        let host = host.unwrap_or(ServerName::IpAddress(Ipv4Addr::UNSPECIFIED.into()));
        match timeout(STEP_TIMEOUT, self.outer.connect(host, stream)).await {
            Ok(Ok(stream)) => Ok(stream),
            Ok(Err(error)) if error.kind() == ErrorKind::InvalidData => Err(Obstacle::TcpImpostor(error.to_string())),
            _ => Err(Obstacle::SilentTcp),
        }
    }
}

pub async fn look_up(name: &str) -> Result<Vec<SocketAddr>, Obstacle> {
    Ok(tokio::net::lookup_host(name).await.map_err(|_| Obstacle::Unresolved(name.into()))?.collect())
}

async fn first_success<T: Send + 'static>(
    attempts: impl Iterator<Item = impl Future<Output = Result<T, Obstacles>> + Send + 'static>,
) -> Result<T, Obstacles> {
    let (mut attempts, mut obstacles) = (JoinSet::from_iter(attempts), Obstacles::default());
    while let Some(attempt) = attempts.join_next().await {
        match attempt.map_err(Obstacle::other)? {
            Ok(success) => return Ok(success),
            Err(more) => obstacles = obstacles.and(more),
        }
    }
    Err(obstacles)
}
