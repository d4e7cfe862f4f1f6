//! A section on the wire: its frames, and then its hash.
//!
//! Both ends know the section's length beforehand, and so that of each frame. A frame comes behind
//! its length on the wire, which is smaller than its own if it is compressed.

use crate::error::disconnected;
use crate::protocol::Request;
use crate::{Connection, Damaged, Receiver, Sender};
use anyhow::{Result, ensure};
use bytes::Bytes;
use gleaner_core::{BlockId, Data, Hash};
use std::io::Write;
use std::ops::Range;
use tokio::task::block_in_place;

const FRAME_BYTES: u64 = 1 << 20;

impl Sender {
    /// Without a `known_hash`, the section is hashed as it goes. Returns the hash that was sent.
    pub async fn send_section(&mut self, section: &Data, known_hash: Option<Hash>) -> Result<Hash> {
        let mut hasher = blake3::Hasher::new();
        for range in frames(section.len()) {
            let frame = block_in_place(|| {
                let plain = section.read(range)?;
                if known_hash.is_none() {
                    hasher.update(&plain);
                }
                self.connection.compression().apply(plain, self.connection.speed())
            })?;
            self.payload_bytes += frame.len() as u64;
            let length = Bytes::copy_from_slice(&(frame.len() as u32).to_le_bytes());
            self.quic.write_all_chunks(&mut [length, frame.into()]).await.map_err(disconnected)?;
        }
        let hash = known_hash.unwrap_or_else(|| hasher.finalize().into());
        self.quic.write_all(&hash.0).await.map_err(disconnected)?;
        Ok(hash)
    }
}

impl Receiver {
    /// What was written must be thrown away unless this succeeds.
    pub async fn receive_section(&mut self, bytes: u64, target: &mut (impl Write + ?Sized)) -> Result<Hash> {
        let mut hasher = blake3::Hasher::new();
        let mut buffer = Vec::new();
        for range in frames(bytes) {
            let plain_bytes = (range.end - range.start) as usize;
            let wire_bytes = u32::from_le_bytes(self.array().await?) as usize;
            ensure!(wire_bytes <= plain_bytes, "a frame is longer than its content");
            buffer.resize(wire_bytes, 0);
            self.fill(&mut buffer).await?;
            self.payload_bytes += wire_bytes as u64;
            block_in_place(|| {
                if wire_bytes < plain_bytes {
                    buffer = zstd::bulk::decompress(&buffer, plain_bytes).map_err(|_| Damaged)?;
                    ensure!(buffer.len() == plain_bytes, Damaged);
                }
                hasher.update(&buffer);
                Ok(target.write_all(&buffer)?)
            })?;
        }
        let hash = Hash(self.array().await?);
        ensure!(hash == hasher.finalize().into(), Damaged);
        Ok(hash)
    }
}

impl Connection {
    /// Passes on the outcome of receiving from a block. If it arrived damaged, the coordinator first examines its copy.
    pub async fn report_any_damage<T>(&self, block: BlockId, received: Result<T>) -> Result<T> {
        if received.as_ref().is_err_and(|error| error.is::<Damaged>()) {
            self.ask::<()>(&Request::ReportDamage(block)).await?;
        }
        received
    }
}

fn frames(bytes: u64) -> impl Iterator<Item = Range<u64>> {
    (0..bytes).step_by(FRAME_BYTES as usize).map(move |start| start..bytes.min(start + FRAME_BYTES))
}
