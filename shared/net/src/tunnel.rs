//! QUIC's packets on a TLS stream, each behind two bytes of length. To quinn it is a socket with a single peer.

use crate::congestion::ShortQueue;
use crate::quic;
use anyhow::{Result, bail};
use parking_lot::Mutex;
use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, Endpoint, EndpointConfig, ServerConfig, TokioRuntime, TransportConfig, UdpPoller};
use std::io::{self, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsStream;

/// With its length it fills one TLS record.
pub const PACKET_BYTES_MAX: u16 = (16 << 10) - 2;
/// quinn wants an address for each end. Nothing is ever sent to it.
pub const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 1);
/// More than the largest congestion window holds.
const OUTGOING_PACKETS_MAX: usize = 512;
const INCOMING_PACKETS_MAX: usize = 16;
const PACKETS_PER_WRITE_MAX: usize = 4;
/// For the last packets to pass, when either the connection or the stream has ended.
const LINGER: Duration = Duration::from_millis(100);

/// Carries one connection. Dropping it closes the stream.
pub struct Tunnel {
    pub endpoint: Endpoint,
    pub peer: IpAddr,
    pump: JoinSet<io::Result<()>>,
}

impl Tunnel {
    pub fn new(stream: TlsStream<TcpStream>, server: Option<ServerConfig>) -> Result<Self> {
        let peer = stream.get_ref().0.peer_addr()?.ip();
        let (outgoing, to_write) = mpsc::channel(OUTGOING_PACKETS_MAX);
        let (read, incoming) = mpsc::channel(INCOMING_PACKETS_MAX);
        let mut pump = JoinSet::new();
        pump.spawn(async move {
            let (reader, writer) = tokio::io::split(stream);
            tokio::try_join!(read_packets(reader, read), write_packets(writer, to_write)).map(drop)
        });
        let socket = Arc::new(Socket { outgoing, incoming: Mutex::new(incoming) });
        let mut config = EndpointConfig::default();
        config.max_udp_payload_size(PACKET_BYTES_MAX)?;
        Ok(Self {
            endpoint: Endpoint::new_with_abstract_socket(config, server, socket, Arc::new(TokioRuntime))?,
            peer,
            pump,
        })
    }

    /// Gives up as soon as the stream ends.
    pub async fn during<T>(&mut self, step: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            outcome = step => Ok(outcome),
            _ = self.pump.join_next() => bail!("the tunnel was closed"),
        }
    }

    /// Lasts until the connection, the stream or `until` ends, and then ends the first two.
    pub async fn carry(mut self, quic: quinn::Connection, until: impl Future<Output = ()>) {
        tokio::select! {
            _ = quic.closed() => {}
            _ = self.pump.join_next() => drop(timeout(LINGER, quic.closed()).await),
            () = until => {}
        }
        if quic.close_reason().is_none() {
            quic.close(0u8.into(), b"");
        }
        let _ = timeout(LINGER, self.pump.join_next()).await;
    }
}

pub fn transport() -> TransportConfig {
    let mut transport = quic::transport();
    transport
        .initial_mtu(PACKET_BYTES_MAX)
        .min_mtu(PACKET_BYTES_MAX)
        .mtu_discovery_config(None)
        .congestion_controller_factory(Arc::new(ShortQueue::default()));
    transport
}

pub async fn read_packets(mut reader: impl AsyncRead + Unpin, packets: mpsc::Sender<Vec<u8>>) -> io::Result<()> {
    loop {
        let length = reader.read_u16().await?;
        if length > PACKET_BYTES_MAX {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut packet = vec![0; length.into()];
        reader.read_exact(&mut packet).await?;
        packets.send(packet).await.map_err(io::Error::other)?;
    }
}

async fn write_packets(mut writer: impl AsyncWrite + Unpin, mut packets: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    let mut batch = Vec::new();
    while packets.recv_many(&mut batch, PACKETS_PER_WRITE_MAX).await > 0 {
        writer.write_all(&batch.concat()).await?;
        writer.flush().await?;
        batch.clear();
    }
    Ok(())
}

#[derive(Debug)]
struct Socket {
    outgoing: mpsc::Sender<Vec<u8>>,
    incoming: Mutex<mpsc::Receiver<Vec<u8>>>,
}

impl AsyncUdpSocket for Socket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    /// The queue fills only if the peer has stopped reading. Packets are then lost, as on any network.
    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        let length = (transmit.contents.len() as u16).to_be_bytes();
        let _ = self.outgoing.try_send([&length, transmit.contents].concat());
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        // quinn would log an error here, so the end of the stream is left to `carry`.
        let Some(packet) = ready!(self.incoming.lock().poll_recv(context)) else { return Poll::Pending };
        buffers[0][..packet.len()].copy_from_slice(&packet);
        metas[0] = RecvMeta { addr: ADDRESS, len: packet.len(), stride: packet.len(), ecn: None, dst_ip: None };
        Poll::Ready(Ok(1))
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(ADDRESS)
    }
}

#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
