//! A coordinator's listener behind a firewall, both on loopback.

use crate::enrolment::{Membership, NewKey};
use crate::protocol::Role;
use crate::{Authority, Connection, Coordinator, Credentials, Listener};
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::mpsc;

pub struct Office {
    pub authority: Authority,
    pub listener: Arc<Listener>,
    /// They name the firewall's address.
    pub credentials: Credentials,
    /// How many packets the firewall lets each UDP flow send.
    pub udp_packets_max: Arc<AtomicUsize>,
    pub accepted: mpsc::UnboundedReceiver<Connection>,
}

impl Office {
    pub fn new(udp_packets_max: usize) -> Self {
        let (authority, any_port) = (Authority::generate().unwrap(), "127.0.0.1:0".parse().unwrap());
        let listener = Arc::new(Listener::bind(any_port, &authority).unwrap());
        let (server, (arrivals, accepted)) = (listener.clone(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Some(handshake) = server.accept().await {
                let arrivals = arrivals.clone();
                tokio::spawn(async move {
                    let (connection, _) = handshake.await.ok()?;
                    connection.trust();
                    arrivals.send(connection).ok()
                });
            }
        });

        let (udp, tcp) = crate::listener::bind_both(any_port).unwrap();
        let (outside, inside) = (udp.local_addr().unwrap(), listener.address().unwrap());
        let udp_packets_max = Arc::new(AtomicUsize::new(udp_packets_max));
        udp.set_nonblocking(true).unwrap();
        tokio::spawn(relay_udp(Arc::new(UdpSocket::from_std(udp).unwrap()), inside, udp_packets_max.clone()));
        tokio::spawn(async move {
            while let Ok((mut near, _)) = tcp.accept().await {
                let mut far = TcpStream::connect(inside).await.unwrap();
                [&near, &far].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
            }
        });

        let key = NewKey::generate().unwrap();
        let certificate = authority.certify_member(&key.public_key()).unwrap();
        let coordinator = Coordinator::at(vec![outside.to_string()], authority.fingerprint());
        let credentials =
            key.into_credentials(coordinator, Membership { name: "pc".into(), role: Role::Worker, certificate });
        Self { authority, listener, credentials, udp_packets_max, accepted }
    }

    /// The PC's end, and the coordinator's.
    pub async fn connect(&mut self) -> (Connection, Connection) {
        (self.credentials.dial().await.unwrap(), self.accepted.recv().await.unwrap())
    }
}

async fn relay_udp(outside: Arc<UdpSocket>, inside: SocketAddr, packets_max: Arc<AtomicUsize>) {
    let (mut flows, mut packet) = (HashMap::new(), vec![0; 1 << 16]);
    loop {
        let Ok((length, source)) = outside.recv_from(&mut packet).await else { continue };
        let (socket, packets) = flows.entry(source).or_insert_with(|| (relay_answers(outside.clone(), source), 0));
        *packets += 1;
        if *packets <= packets_max.load(Relaxed) {
            let _ = socket.send_to(&packet[..length], inside).await;
        }
    }
}

fn relay_answers(outside: Arc<UdpSocket>, source: SocketAddr) -> Arc<UdpSocket> {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let socket = Arc::new(UdpSocket::from_std(socket).unwrap());
    let (inside, mut packet) = (socket.clone(), vec![0; 1 << 16]);
    tokio::spawn(async move {
        while let Ok(length) = inside.recv(&mut packet).await {
            let _ = outside.send_to(&packet[..length], source).await;
        }
    });
    socket
}
