//! A section on the wire: its frames, and then its hash.
//!
//! Both ends know the section's length beforehand, and so that of each frame. A frame comes behind
//! its length on the wire, which is smaller than its own if it is compressed.

use crate::error::{Examined, disconnected};
use crate::frame::FrameBuffer;
use crate::protocol::Request;
use crate::{Connection, Damaged, Receiver, Sender, frame};
use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use gleaner_core::{BlockId, Data, Hash, Sink};
use std::ops::Range;

/// A frame stays in the core's own cache while it is read, hashed and encrypted. That takes so short a time
/// that it is done on the runtime's thread: handing each frame to another costs more than the work.
const FRAME_BYTES: u64 = 256 << 10;

impl Sender {
    /// Without a `known_hash`, the section is hashed as it goes. Returns the hash that was sent.
    pub async fn send_section(&mut self, section: &Data, known_hash: Option<Hash>) -> Result<Hash> {
        let traffic = self.connection.traffic().clone();
        let _under_way = traffic.begin_section();
        let mut hasher = blake3::Hasher::new();
        for range in frames(section.len()) {
            let plain = frame::load(section.slice(range))?;
            if known_hash.is_none() {
                hasher.update(&plain);
            }
            let limit = self.connection.bandwidth().limit();
            let speed = self.connection.speed().min(limit.map_or(f64::INFINITY, |limit| limit as f64));
            let frame = self.connection.compression().pack(&plain, speed)?.map_or(plain, Bytes::from);
            self.payload_bytes += frame.len() as u64;
            let length = Bytes::copy_from_slice(&(frame.len() as u32).to_le_bytes());
            match limit {
                None => self.quic.write_all_chunks(&mut [length, frame]).await.map_err(disconnected)?,
                Some(_) => self.write_slowly(length, frame).await?,
            }
        }
        let hash = known_hash.unwrap_or_else(|| hasher.finalize().into());
        self.quic.write_all(&hash.0).await.map_err(disconnected)?;
        Ok(hash)
    }

    async fn write_slowly(&mut self, mut length: Bytes, mut frame: Bytes) -> Result<()> {
        while !frame.is_empty() {
            let piece = frame.split_to(self.connection.bandwidth().allow(frame.len()).await);
            self.quic.write_all_chunks(&mut [std::mem::take(&mut length), piece]).await.map_err(disconnected)?;
        }
        Ok(())
    }
}

impl Receiver {
    /// What was written must be thrown away unless this succeeds.
    pub async fn receive_section(&mut self, bytes: u64, target: &mut impl Sink) -> Result<Hash> {
        let traffic = self.connection.traffic().clone();
        let _under_way = traffic.begin_section();
        read_section(self, bytes, target).await
    }
}

pub(crate) async fn read_section(source: &mut impl Source, bytes: u64, target: &mut impl Sink) -> Result<Hash> {
    let mut hasher = blake3::Hasher::new();
    let (mut buffer, mut unpacked) = (FrameBuffer::default(), FrameBuffer::default());
    for range in frames(bytes) {
        let plain_bytes = (range.end - range.start) as usize;
        let wire_bytes = u32::from_le_bytes(source.array().await?) as usize;
        ensure!(wire_bytes <= plain_bytes, "a frame is longer than its content");
        source.count_payload(wire_bytes as u64);
        if wire_bytes == plain_bytes
            && let Some(place) = target.append_in_place(plain_bytes)?
        {
            source.fill(place).await?;
            hasher.update(place);
            continue;
        }
        buffer.set_length(wire_bytes);
        source.fill(&mut buffer).await?;
        let mut plain = &buffer[..];
        if wire_bytes < plain_bytes {
            unpacked.set_length(plain_bytes);
            ensure!(zstd::bulk::decompress_to_buffer(plain, &mut unpacked[..]).ok() == Some(plain_bytes), Damaged);
            plain = &unpacked;
        }
        hasher.update(plain);
        target.write_all(plain)?;
    }
    let hash = Hash(source.array().await?);
    ensure!(hash == hasher.finalize().into(), Damaged);
    Ok(hash)
}

pub(crate) trait Source {
    async fn fill(&mut self, buffer: &mut [u8]) -> Result<()>;

    fn count_payload(&mut self, bytes: u64);

    async fn array<const BYTES: usize>(&mut self) -> Result<[u8; BYTES]> {
        let mut bytes = [0; BYTES];
        self.fill(&mut bytes).await?;
        Ok(bytes)
    }
}

impl Source for Receiver {
    async fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.quic.read_exact(buffer).await.map_err(disconnected)
    }

    fn count_payload(&mut self, bytes: u64) {
        self.payload_bytes += bytes;
    }
}

impl Connection {
    /// Passes on the outcome of receiving from a block. If it arrived damaged, the coordinator first examines its copy.
    pub async fn report_any_damage<T>(&self, block: BlockId, received: Result<T>) -> Result<T> {
        if received.as_ref().is_err_and(|error| error.is::<Damaged>()) {
            self.ask::<()>(&Request::ReportDamage(block)).await?;
            return received.context(Examined(block));
        }
        received
    }
}

fn frames(bytes: u64) -> impl Iterator<Item = Range<u64>> {
    (0..bytes).step_by(FRAME_BYTES as usize).map(move |start| start..bytes.min(start + FRAME_BYTES))
}
