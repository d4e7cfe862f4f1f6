//! Messages on a QUIC stream, each behind its length.

use crate::error::disconnected;
use crate::transfer::Source;
use crate::{Connection, Refusal};
use anyhow::{Result, ensure};
use bytes::Bytes;
use gleaner_core::{decode, encode_behind_length};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A sweep's description holds all of its parameters.
pub const MESSAGE_BYTES_MAX: u32 = 96 << 20;
const FIRST_READ_BYTES: usize = 16 << 10;
/// A chunk is what one packet has brought.
const CHUNKS_AT_ONCE: usize = 16;

/// One request and its answers.
pub struct Stream {
    pub sender: Sender,
    pub receiver: Receiver,
}

pub struct Sender {
    pub(crate) quic: quinn::SendStream,
    pub(crate) connection: Connection,
    /// What sections have taken on the wire, after compression.
    pub payload_bytes: u64,
}

pub struct Receiver {
    pub(crate) quic: quinn::RecvStream,
    pub(crate) connection: Connection,
    /// What sections have taken on the wire, after compression.
    pub payload_bytes: u64,
}

impl Stream {
    pub(crate) fn new(connection: Connection, send: quinn::SendStream, receive: quinn::RecvStream) -> Self {
        Self {
            sender: Sender { quic: send, connection: connection.clone(), payload_bytes: 0 },
            receiver: Receiver { quic: receive, connection, payload_bytes: 0 },
        }
    }

    /// Reads the answer to what has just been sent. A refusal in mid-transfer explains why the sending broke off.
    pub async fn answer_after<T: DeserializeOwned>(&mut self, sent: Result<()>) -> Result<T> {
        match sent {
            Err(error) if !error.is::<crate::Disconnected>() => Err(error),
            _ => self.receiver.answer().await,
        }
    }
}

impl Sender {
    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let framed = encode_behind_length(message);
        ensure!(framed.len() <= MESSAGE_BYTES_MAX as usize, "a message of {} bytes is past the limit", framed.len());
        self.send_raw(framed).await
    }

    /// Sends on what [`Receiver::body`] has read, without a copy.
    pub async fn send_body(&mut self, body: Vec<u8>) -> Result<()> {
        let length = Bytes::copy_from_slice(&(body.len() as u32).to_le_bytes());
        self.quic.write_all_chunks(&mut [length, body.into()]).await.map_err(disconnected)
    }

    /// For bytes that are framed already.
    pub async fn send_raw(&mut self, framed: Vec<u8>) -> Result<()> {
        self.quic.write_chunk(framed.into()).await.map_err(disconnected)
    }

    /// Sends on whatever arrives, until either stream ends.
    pub async fn pass_on(&mut self, source: &mut Receiver) -> Result<()> {
        let mut chunks = [const { Bytes::new() }; CHUNKS_AT_ONCE];
        while let Some(count) = source.quic.read_chunks(&mut chunks).await.map_err(disconnected)? {
            self.quic.write_all_chunks(&mut chunks[..count]).await.map_err(disconnected)?;
        }
        Ok(())
    }

    pub async fn answer(&mut self, answer: &impl Serialize) -> Result<()> {
        self.send(&Ok::<_, Refusal>(answer)).await
    }

    pub async fn refuse(&mut self, refusal: Refusal) -> Result<()> {
        self.send(&Err::<(), _>(refusal)).await
    }

    /// Lets this stream overtake the transfers on its connection.
    pub fn hurry(&self) {
        let _ = self.quic.set_priority(1);
    }

    /// Ends when the other side stops listening.
    pub fn abandoned(&self) -> impl Future<Output = ()> + use<> {
        let stopped = self.quic.stopped();
        async move { drop(stopped.await) }
    }
}

impl Receiver {
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.receive_at_most(MESSAGE_BYTES_MAX).await
    }

    pub async fn receive_at_most<T: DeserializeOwned>(&mut self, bytes_max: u32) -> Result<T> {
        let length = self.length_at_most(bytes_max).await?;
        decode(&self.body(length).await?)
    }

    /// The length of the next message, whose [`Self::body`] must be read next.
    pub async fn length_at_most(&mut self, bytes_max: u32) -> Result<u32> {
        let length = u32::from_le_bytes(self.array().await?);
        ensure!(length <= bytes_max, "a message of {length} bytes is past the limit of {bytes_max}");
        Ok(length)
    }

    /// Memory is taken as the bytes come, so a length alone costs next to nothing.
    pub async fn body(&mut self, length: u32) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while body.len() < length as usize {
            let filled = body.len();
            body.resize((2 * filled).max(FIRST_READ_BYTES).min(length as usize), 0);
            self.fill(&mut body[filled..]).await?;
        }
        Ok(body)
    }

    pub async fn answer<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.receive::<Result<T, Refusal>>().await?.map_err(Refusal::into_error)
    }
}
