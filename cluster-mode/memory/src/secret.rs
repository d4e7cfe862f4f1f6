//! A run's secret, and how two ends prove to each other that they hold it.
//!
//! The server sends a random challenge. The client answers with a challenge of its own and a proof over both.
//! Only if that is right does the server send its proof.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

pub(crate) const HANDSHAKE_TIME_MAX: Duration = Duration::from_secs(10);

pub(crate) type Challenge = [u8; 32];
/// The client's challenge, then its proof.
pub(crate) type Answer = [[u8; 32]; 2];

/// What makes a process a member of one run. It never crosses the network.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret([u8; 32]);

/// Part of each proof, so that neither end's proof can be played back as the other's.
#[derive(Clone, Copy)]
enum Prover {
    Client,
    Server,
}

impl Secret {
    pub fn generate() -> Self {
        Self(random_bytes())
    }

    /// The client's half of the handshake, which fails unless the other end is that server of this run.
    pub fn introduce(&self, mut stream: &TcpStream, server: u32) -> Result<()> {
        let deadline = Instant::now() + HANDSHAKE_TIME_MAX;
        let (ours, mut theirs, mut proof) = (random_bytes(), Challenge::default(), [0; 32]);
        read_before(deadline, stream, &mut theirs).context("the server sent no challenge")?;
        stream.write_all([ours, self.proof(Prover::Client, server, &theirs, &ours).into()].as_flattened())?;
        read_before(deadline, stream, &mut proof).context("the server did not accept this run's secret")?;
        ensure!(self.proof(Prover::Server, server, &theirs, &ours) == proof, "the server is not part of this run");
        Ok(())
    }

    /// Sends the server's proof if the client's is right.
    pub(crate) fn judge(&self, mut stream: &TcpStream, server: u32, ours: &Challenge, answer: &Answer) -> Result<()> {
        let [theirs, proof] = answer;
        ensure!(self.proof(Prover::Client, server, ours, theirs) == *proof, "the client is not part of this run");
        Ok(stream.write_all(self.proof(Prover::Server, server, ours, theirs).as_bytes())?)
    }

    /// A `blake3::Hash` compares in constant time.
    fn proof(&self, prover: Prover, server: u32, of_server: &Challenge, of_client: &Challenge) -> blake3::Hash {
        blake3::keyed_hash(&self.0, &[&[prover as u8][..], &server.to_le_bytes(), of_server, of_client].concat())
    }
}

pub(crate) fn send_challenge(mut stream: &TcpStream) -> io::Result<Challenge> {
    let challenge = random_bytes();
    stream.write_all(&challenge)?;
    Ok(challenge)
}

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

/// One deadline covers all the reads, so that trickling bytes gains no time. The stream keeps its own time limit.
fn read_before(deadline: Instant, mut stream: &TcpStream, mut buffer: &mut [u8]) -> io::Result<()> {
    let usual_limit = stream.read_timeout()?;
    while !buffer.is_empty() {
        let time_left = deadline.saturating_duration_since(Instant::now());
        if time_left.is_zero() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        stream.set_read_timeout(Some(time_left))?;
        match stream.read(buffer) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => buffer = &mut buffer[count..],
            Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => {}
            Err(error) => return Err(error),
        }
    }
    stream.set_read_timeout(usual_limit)
}
