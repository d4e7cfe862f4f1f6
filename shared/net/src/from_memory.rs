//! The readers of the wire, on bytes in memory, so that they can be fuzzed.

use crate::transfer::{Source, read_section};
use crate::{proxy, tunnel};
use anyhow::Result;
use gleaner_core::Hash;
use tokio::sync::mpsc;

pub async fn section(mut wire: &[u8], bytes: u64) -> Result<Hash> {
    read_section(&mut wire, bytes, &mut Vec::new()).await
}

/// The packets that come before the tunnel ends or breaks.
pub async fn tunnel_packets(wire: &[u8]) -> Vec<Vec<u8>> {
    let (sender, mut receiver) = mpsc::channel(wire.len().max(1));
    let _ = tunnel::read_packets(wire, sender).await;
    std::iter::from_fn(|| receiver.try_recv().ok()).collect()
}

pub async fn proxy_status(mut wire: &[u8]) -> Option<u16> {
    proxy::read_status(&mut wire).await.ok()?
}

impl Source for &[u8] {
    async fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        Ok(std::io::Read::read_exact(self, buffer)?)
    }

    fn count_payload(&mut self, _: u64) {}
}
