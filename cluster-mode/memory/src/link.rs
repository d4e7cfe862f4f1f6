//! A member's connection to a node, which one thread uses at a time.

use crate::Secret;
use crate::peers::Remote;
use crate::secret::HANDSHAKE_TIME_MAX;
use crate::wire::{self, Reply, Request};
use anyhow::{Result, anyhow};
use gleaner_verbs::QueuePair;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use socket2::{Domain, SockRef, Socket, Type};
use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// A node that owes an answer and says nothing for this long is taken for dead.
pub const SILENCE_MAX: Duration = Duration::from_secs(30);
/// A crowded [`crate::Gate`] may turn a slow member away.
const ATTEMPTS_MAX: u32 = 3;

/// The node with this number is dead, silent or no longer a peer. Find it with `anyhow::Error::downcast_ref`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("node {0} cannot be reached")]
pub struct Unreachable(pub u32);

/// After any error it is dropped and not used again, because its stream may be in mid-message.
pub struct Link {
    pub remote: Arc<Remote>,
    pub stream: Arc<TcpStream>,
    /// Made by the first transfer over RDMA.
    pub pair: Option<QueuePair>,
}

impl Link {
    pub fn open(remote: Arc<Remote>, secret: &Secret) -> Result<Self> {
        let mut attempts = 1;
        loop {
            // Running out of descriptors is this process's fault, and must not pass for the node's death.
            let stream = Socket::new(Domain::for_address(remote.address), Type::STREAM, None)?;
            let link = Self { remote: remote.clone(), stream: Arc::new(stream.into()), pair: None };
            match link.talk(|_| link.connect(secret)) {
                Err(error) if attempts < ATTEMPTS_MAX && was_turned_away(&error) => attempts += 1,
                outcome => return outcome.map(|()| link),
            }
        }
    }

    fn connect(&self, secret: &Secret) -> Result<()> {
        self.remote.streams.add(&self.stream)?;
        SockRef::from(&*self.stream).connect_timeout(&self.remote.address.into(), HANDSHAKE_TIME_MAX)?;
        self.stream.set_nodelay(true)?;
        self.stream.set_write_timeout(Some(SILENCE_MAX))?;
        self.allow_silence(SILENCE_MAX)?;
        secret.introduce(&self.stream, self.remote.number)
    }

    pub fn allow_silence(&self, limit: Duration) -> io::Result<()> {
        self.stream.set_read_timeout(Some(limit))
    }

    /// Uses the stream, and blames the node for any failure.
    pub fn talk<T, E: Into<anyhow::Error>>(&self, action: impl FnOnce(&TcpStream) -> Result<T, E>) -> Result<T> {
        let outcome = self.remote.streams.check().and_then(|()| action(&self.stream).map_err(Into::into));
        outcome.map_err(|error| match error.downcast_ref().map(io::Error::kind) {
            Some(io::ErrorKind::WouldBlock) => self.lost(anyhow!("it has stopped answering")),
            _ => self.lost(error),
        })
    }

    pub fn lost(&self, cause: anyhow::Error) -> anyhow::Error {
        self.remote.streams.check().err().unwrap_or(cause).context(Unreachable(self.remote.number))
    }

    pub fn refused(&self, reason: &str) -> anyhow::Error {
        anyhow!("node {}: {reason}", self.remote.number)
    }

    pub fn send(&self, request: &Request) -> Result<()> {
        self.talk(|stream| wire::send(stream, request))
    }

    pub fn reply<T: DeserializeOwned>(&self) -> Result<T> {
        self.talk(wire::receive::<Reply<T>>)?.map_err(|reason| self.refused(&reason))
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        self.send(request)?;
        self.reply()
    }
}

fn was_turned_away(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe))
}

/// Streams that can all be cut at once, which wakes every thread that waits on one.
pub struct Streams(Mutex<Option<Vec<Weak<TcpStream>>>>);

const CUT: &str = "it has left the run";

impl Streams {
    pub fn new() -> Self {
        Self(Mutex::new(Some(Vec::new())))
    }

    pub fn add(&self, stream: &Arc<TcpStream>) -> Result<()> {
        let mut streams = self.0.lock();
        let streams = streams.as_mut().ok_or_else(|| anyhow!(CUT))?;
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(stream));
        Ok(())
    }

    /// Fails once they have been cut.
    pub fn check(&self) -> Result<()> {
        self.0.lock().as_ref().map(drop).ok_or_else(|| anyhow!(CUT))
    }

    pub fn cut(&self) {
        let streams = self.0.lock().take();
        for stream in streams.iter().flatten().filter_map(Weak::upgrade) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}
