//! Times one section on loopback, and the messages beside it: `throughput MEGABYTES [LIMIT_BYTES_PER_SECOND]`.
//! To time the tunnel or a slow link, run it in a network namespace that blocks UDP or shapes `lo`.

use anyhow::{Context, Result};
use gleaner_core::Data;
use gleaner_net::enrolment::{Membership, NewKey};
use gleaner_net::protocol::Role;
use gleaner_net::{Authority, Coordinator, Listener, Stream};
use std::time::{Duration, Instant};

fn main() -> Result<()> {
    let mut numbers = std::env::args().skip(1).map(|number| number.parse::<u64>());
    let (megabytes, limit) = (numbers.next().context("how many megabytes?")??, numbers.next().transpose()?);
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    let (authority, key, coordinators) = (Authority::generate()?, NewKey::generate()?, runtime()?);
    let listener = coordinators.block_on(async { Listener::bind("127.0.0.1:0".parse()?, &authority) })?;
    let addresses = vec![listener.address()?.to_string()];
    std::thread::spawn(move || coordinators.block_on(serve(listener)));

    let certificate = authority.certify_member(&key.public_key())?;
    let credentials = key.into_credentials(
        Coordinator::at(addresses, authority.fingerprint()),
        Membership { name: "pc".into(), role: Role::Worker, certificate },
    );
    runtime()?.block_on(async {
        let connection = credentials.dial().await?;
        connection.limit_bandwidth(limit);
        let (start, mut slowest) = (Instant::now(), Duration::ZERO);
        let download = async {
            let Stream { sender: _sender, mut receiver } = connection.start(&megabytes).await?;
            receiver.receive_section(megabytes * 1_000_000, &mut Discard).await
        };
        let heartbeats = async {
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                let sent = Instant::now();
                connection.ask::<()>(&0u64).await?;
                slowest = slowest.max(sent.elapsed());
            }
        };
        tokio::select! { outcome = download => outcome, outcome = heartbeats => outcome }?;
        let route = if connection.is_tunnelled() { "tunnel" } else { "UDP" };
        let speed = megabytes as f64 / start.elapsed().as_secs_f64();
        println!("{route}: {speed:.2} MB/s; the slowest message took {slowest:.0?}");
        Ok(())
    })
}

async fn serve(listener: Listener) -> Result<()> {
    let mut noise = vec![0; 1_000_000];
    fastrand::fill(&mut noise);
    let noise = Data::from(noise);
    let (connection, _) = listener.accept().await.context("the listener has closed")?.await?;
    connection.trust();
    loop {
        let (Stream { mut sender, mut receiver }, noise) = (connection.next_stream().await?, noise.clone());
        tokio::spawn(async move {
            match receiver.receive::<u64>().await? {
                0 => {
                    sender.hurry();
                    sender.answer(&()).await
                }
                megabytes => {
                    sender.send_section(&(0..megabytes).map(|_| noise.clone()).collect(), None).await.map(drop)
                }
            }
        });
    }
}

struct Discard;

impl gleaner_core::Sink for Discard {}

impl std::io::Write for Discard {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
