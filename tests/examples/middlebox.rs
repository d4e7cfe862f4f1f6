//! A bad network for tests: it forwards UDP as NAT does, and loses, repeats and reorders datagrams.
//!
//! `middlebox LISTEN TARGET PERCENT` does each to that share of them. A line on standard input changes all mappings,
//! and the input's end stops it.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::UdpSocket;
use tokio::task::JoinSet;

const DATAGRAM_BYTES_MAX: usize = 65_536;
const DELAY_MS_MAX: u64 = 20;

struct Mischief {
    random: Rng,
    percent: u8,
}

impl Mischief {
    async fn pass(&mut self, datagram: &[u8], socket: &Arc<UdpSocket>, target: SocketAddr) {
        let [is_lost, is_late, is_repeated] = [(); 3].map(|()| self.random.u8(..100) < self.percent);
        if !is_lost && !is_late {
            let _ = socket.send_to(datagram, target).await;
        }
        if !is_lost && (is_late || is_repeated) {
            let (datagram, socket, delay) = (datagram.to_vec(), socket.clone(), self.random.u64(1..=DELAY_MS_MAX));
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_millis(delay)).await;
                socket.send_to(&datagram, target).await
            });
        }
    }

    fn fork(&mut self) -> Self {
        Self { random: self.random.fork(), percent: self.percent }
    }
}

async fn carry_back(outer: Arc<UdpSocket>, inner: Arc<UdpSocket>, peer: SocketAddr, mut mischief: Mischief) {
    let mut buffer = vec![0; DATAGRAM_BYTES_MAX];
    while let Ok(bytes) = outer.recv(&mut buffer).await {
        mischief.pass(&buffer[..bytes], &inner, peer).await;
    }
}

async fn forward(listen: SocketAddr, target: SocketAddr, mut mischief: Mischief) -> Result<()> {
    let (inner, (line_sender, mut lines)) = (Arc::new(UdpSocket::bind(listen).await?), tokio::sync::mpsc::channel(1));
    std::thread::spawn(move || std::io::stdin().lines().try_for_each(|_| line_sender.blocking_send(())));
    let (mut mappings, mut carriers, mut buffer) = (HashMap::new(), JoinSet::new(), vec![0; DATAGRAM_BYTES_MAX]);
    eprintln!("forwarding");
    loop {
        tokio::select! {
            line = lines.recv() => {
                let Some(()) = line else { return Ok(()) };
                eprintln!("dropped {} mappings", mappings.len());
                (mappings, carriers) = Default::default();
            }
            received = inner.recv_from(&mut buffer) => {
                let (bytes, peer) = received?;
                let outer: Arc<UdpSocket> = match mappings.get(&peer) {
                    Some(outer) => Arc::clone(outer),
                    None => {
                        let outer = Arc::new(UdpSocket::bind((listen.ip(), 0)).await?);
                        carriers.spawn(carry_back(outer.clone(), inner.clone(), peer, mischief.fork()));
                        mappings.entry(peer).or_insert(outer).clone()
                    }
                };
                mischief.pass(&buffer[..bytes], &outer, target).await;
            }
        }
    }
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [listen, target, percent] = arguments.try_into().ok().context("usage: middlebox LISTEN TARGET PERCENT")?;
    let (listen, target): (SocketAddr, SocketAddr) = (listen.parse()?, target.parse()?);
    ensure!(listen.ip().is_loopback() && target.ip().is_loopback(), "it forwards only on loopback");
    let mischief = Mischief { random: Rng::with_seed(1), percent: percent.parse()? };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(forward(listen, target, mischief))
}
