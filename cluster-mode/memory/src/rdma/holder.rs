//! A node's end of a link's queue pair. The device answers READs and WRITEs by itself; only deliveries need code.

use super::keep_waiting;
use crate::object::Extent;
use crate::store::Store;
use crate::windows::{WINDOW_BYTES, Windows};
use anyhow::{Context, Result};
use gleaner_core::Data;
use gleaner_verbs::{Endpoint, Operation, QueuePair, RemoteKey, Span};
use std::net::TcpStream;

#[derive(Default)]
pub struct Holder {
    pair: Option<QueuePair>,
}

impl Holder {
    pub fn connect(&mut self, store: &Store, member: &Endpoint) -> Result<Endpoint> {
        let mut pair = QueuePair::new(store.device.as_ref().context("it does not use RDMA")?)?;
        pair.connect(member)?;
        Ok(self.pair.insert(pair).endpoint())
    }

    /// Reads bytes that have no key into a window, and WRITEs them to the member.
    pub fn deliver(
        &mut self,
        stream: &TcpStream,
        store: &Store,
        windows: &Windows,
        deliveries: &[(Extent, RemoteKey)],
    ) -> Result<()> {
        let pair = self.pair.as_mut().context("the link has no queue pair")?;
        let mut parts: Vec<(Data, RemoteKey)> = Vec::new();
        for (extent, target) in deliveries {
            let data = store.find(&[*extent])?;
            let part = |start| (data.slice(start..data.len().min(start + WINDOW_BYTES as u64)), target.at(start));
            parts.extend((0..data.len()).step_by(WINDOW_BYTES).map(part));
        }
        let mut parts = parts.into_iter().peekable();
        let mut window = windows.take()?;
        while parts.peek().is_some() {
            let (mut spans, mut end) = (Vec::new(), 0);
            while let Some((data, remote)) = parts.next_if(|(data, _)| end + data.len() as usize <= WINDOW_BYTES) {
                let local = end..end + data.len() as usize;
                end = local.end;
                data.read_at(0, &mut window[local.clone()])?;
                spans.push(Span { local, remote });
            }
            pair.start(Operation::Write, window, &spans)?;
            window = pair.finish(&|silence| keep_waiting(stream, silence))?;
        }
        windows.give_back(window);
        Ok(())
    }
}
