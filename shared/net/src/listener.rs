//! Accepting connections on one port number, by UDP and through tunnels over TCP.

use crate::authority::Host;
use crate::relaying::Licence;
use crate::tunnel::{self, Tunnel};
use crate::{Authority, Connection, Credentials, probe, quic, tls, udp};
use anyhow::{Context, Result, bail};
use gleaner_core::Hash;
use parking_lot::Mutex;
use quinn::crypto::rustls::{HandshakeData, QuicServerConfig};
use quinn::{Endpoint, EndpointConfig, ServerConfig};
use quinn_proto::HashedConnectionIdGenerator;
use ring::hmac;
use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

/// Each keeps a buffer of its largest datagram, so only the first on loopback get those of 65,000 bytes.
const LARGE_DATAGRAM_CONNECTIONS_MAX: usize = 256;
/// Tunnels that have shown no certificate. The oldest makes room, so that idle ones cannot lock members out.
pub(crate) const STRANGERS_MAX: usize = 256;
const STRANGER_LIFETIME: Duration = Duration::from_secs(30);
/// What a peer can make this machine hold before it is trusted.
const STRANGER_WINDOW_BYTES: u32 = 64 << 10;
/// Those by UDP. A peer past this is not answered, and its QUIC asks again.
const HANDSHAKES_MAX: usize = 4096;
/// Past this many, a peer must show that it gets packets at its address, so that forged ones take no place.
const HANDSHAKES_UNPROVEN_MAX: usize = 1024;
const BACKLOG: u32 = 1024;
/// A port that the system finds free for UDP may be taken for TCP.
const FREE_PORT_TRIES: u32 = 32;
/// With no file descriptor left, accepting fails at once, again and again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Handshake = Pin<Box<dyn Future<Output = Result<(Connection, Visitor)>> + Send>>;

pub struct Listener {
    endpoint: Endpoint,
    for_loopback: Arc<ServerConfig>,
    tcp: TcpListener,
    tls: TlsAcceptor,
    for_tunnels: ServerConfig,
    /// Oldest first. Dropping one ends its tunnel.
    strangers: Mutex<VecDeque<oneshot::Sender<()>>>,
    handshakes: Arc<Semaphore>,
    is_closed: watch::Sender<bool>,
}

/// Who is at the other end of an accepted connection.
pub enum Visitor {
    /// The hash of a certificate that this coordinator's authority signed.
    Certified(Hash),
    Enrolling,
    /// The certificate's hash, of a PC that offers its cores to a relay's own grid.
    Lending(Hash),
}

impl Listener {
    pub fn bind(address: SocketAddr, authority: &Authority) -> Result<Self> {
        Self::bind_as(address, &authority.coordinator_host()?)
    }

    pub fn bind_relay(address: SocketAddr, credentials: &Credentials, licence: Licence) -> Result<Self> {
        Self::bind_as(address, &credentials.identity.relay_host(licence))
    }

    fn bind_as(address: SocketAddr, host: &Host) -> Result<Self> {
        let mut server = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls::server_config(host)?)?));
        let transports = [udp::transport(false), udp::transport(true), tunnel::transport()];
        let [remote, for_loopback, mut for_tunnels] = transports.map(|mut transport| {
            transport
                .max_concurrent_bidi_streams(quic::STREAMS_USUAL.into())
                .receive_window(STRANGER_WINDOW_BYTES.into());
            server.transport_config(Arc::new(transport)).clone()
        });
        for_tunnels.max_incoming(1).incoming_buffer_size(STRANGER_WINDOW_BYTES.into());
        let mut config = EndpointConfig::default();
        let connection_id_key = host.connection_id_key;
        config
            .reset_key(Arc::new(hmac::Key::new(hmac::HMAC_SHA256, &host.reset_key)))
            .cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(connection_id_key)))
            .min_reset_interval(Duration::ZERO);
        let (socket, tcp) = bind_both(address)?;
        Ok(Self {
            endpoint: udp::endpoint(socket, config, Some(remote))
                .with_context(|| format!("cannot listen on UDP {address}"))?,
            for_loopback: Arc::new(for_loopback),
            tcp,
            tls: Arc::new(tls::tunnel_server_config(host)?).into(),
            for_tunnels,
            strangers: Mutex::default(),
            handshakes: Arc::new(Semaphore::new(HANDSHAKES_MAX)),
            is_closed: watch::Sender::new(false),
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.endpoint.local_addr()?)
    }

    /// Returns the handshake unfinished, so that a slow one holds up no other.
    /// One that fails needs no report: a member's trial of UDP ends that way too.
    pub async fn accept(&self) -> Option<impl Future<Output = Result<(Connection, Visitor)>> + use<>> {
        tokio::select! {
            incoming = self.endpoint.accept() => Some(self.shake_by_udp(incoming?)),
            stream = self.next_tcp_stream() => Some(self.shake_in_tunnel(stream)),
        }
    }

    pub async fn close(&self) {
        self.is_closed.send_replace(true);
        quic::close_endpoint(&self.endpoint).await;
    }

    async fn next_tcp_stream(&self) -> TcpStream {
        loop {
            match self.tcp.accept().await {
                Ok((stream, _)) => return stream,
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
    }

    fn shake_by_udp(&self, incoming: quinn::Incoming) -> Handshake {
        let turned_away = || -> Handshake { Box::pin(async { bail!("too many handshakes are under way") }) };
        let Ok(place) = self.handshakes.clone().try_acquire_owned() else {
            incoming.ignore();
            return turned_away();
        };
        let is_crowded = HANDSHAKES_MAX - self.handshakes.available_permits() > HANDSHAKES_UNPROVEN_MAX;
        if is_crowded && !incoming.remote_address_validated() {
            let _ = incoming.retry();
            return turned_away();
        }
        let endpoint = self.endpoint.clone();
        let is_loopback = incoming.remote_address().ip().to_canonical().is_loopback();
        let connecting = match is_loopback && endpoint.open_connections() < LARGE_DATAGRAM_CONNECTIONS_MAX {
            true => incoming.accept_with(self.for_loopback.clone()),
            false => incoming.accept(),
        };
        let shake = async move {
            let (_place, quic) = (place, connecting?.await?);
            let visitor = identify(&quic).await?;
            Ok((Connection::new(quic, endpoint, None), visitor))
        };
        Box::pin(async move { timeout(STRANGER_LIFETIME, shake).await? })
    }

    fn shake_in_tunnel(&self, stream: TcpStream) -> Handshake {
        let (tls, config, mut is_closed) = (self.tls.clone(), self.for_tunnels.clone(), self.is_closed.subscribe());
        let mut eviction = Box::pin(self.admit_stranger());
        let shake = async move {
            stream.set_nodelay(true)?;
            let mut tunnel = Tunnel::new(tls.accept(stream).await?.into(), Some(config))?;
            let endpoint = tunnel.endpoint.clone();
            let connecting = tunnel.during(endpoint.accept()).await?.context("the tunnel was closed")?.accept()?;
            endpoint.set_server_config(None);
            let quic = tunnel.during(connecting).await??;
            anyhow::Ok((identify(&quic).await?, quic, tunnel))
        };
        Box::pin(async move {
            let (visitor, quic, tunnel) = tokio::select! {
                shaken = shake => shaken?,
                () = &mut eviction => bail!("a stranger's tunnel was ended"),
            };
            let connection = Connection::new(quic.clone(), tunnel.endpoint.clone(), Some(tunnel.peer));
            let (eviction, dropped) = (matches!(visitor, Visitor::Enrolling).then_some(eviction), connection.dropped());
            tokio::spawn(tunnel.carry(quic, async move {
                tokio::select! {
                    Some(()) = async { eviction?.await; Some(()) } => {}
                    Ok(_) = is_closed.wait_for(|&is_closed| is_closed) => {}
                    () = dropped => {}
                }
            }));
            Ok((connection, visitor))
        })
    }

    /// The future ends when the stranger must go. Dropping it frees the place.
    fn admit_stranger(&self) -> impl Future<Output = ()> + use<> {
        let (mut strangers, (place, evicted)) = (self.strangers.lock(), oneshot::channel());
        strangers.retain(|place| !place.is_closed());
        if strangers.len() == STRANGERS_MAX {
            strangers.pop_front();
        }
        strangers.push_back(place);
        async move { drop(timeout(STRANGER_LIFETIME, evicted).await) }
    }
}

async fn identify(quic: &quinn::Connection) -> Result<Visitor> {
    let handshake = quic.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
    let protocol = handshake.and_then(|handshake| handshake.protocol);
    if protocol.as_deref() == Some(tls::ENROLMENT_PROTOCOL) {
        return Ok(Visitor::Enrolling);
    }
    let certificate = quic::peer_certificate(quic).context("no certificate")?;
    if protocol.as_deref() == Some(tls::PROBE_PROTOCOL) {
        probe::answer(quic).await?;
        bail!("it was only a trial of UDP");
    }
    let is_lending = protocol.as_deref() == Some(tls::LENDING_PROTOCOL);
    Ok(if is_lending { Visitor::Lending(certificate) } else { Visitor::Certified(certificate) })
}

pub(crate) fn bind_both(address: SocketAddr) -> Result<(UdpSocket, TcpListener)> {
    let mut tries = 1;
    loop {
        let udp = UdpSocket::bind(address).with_context(|| format!("cannot listen on UDP {address}"))?;
        match listen(udp.local_addr()?) {
            Err(_) if address.port() == 0 && tries < FREE_PORT_TRIES => tries += 1,
            tcp => return Ok((udp, tcp.with_context(|| format!("cannot listen on TCP {address}"))?)),
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // For a restart while old tunnels linger. Windows allows that anyway, and there the option would share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
