//! Streaming from one node over RDMA: the device fills one window while the reader uses another.

use super::{Fetch, Rdma};
use crate::link::Link;
use crate::object::Share;
use crate::reading::Inflow;
use crate::windows::{WINDOW_BYTES, Windows};
use anyhow::Result;
use gleaner_verbs::Memory;
use std::collections::VecDeque;

pub struct Stream<'a> {
    rdma: &'a Rdma,
    windows: &'a Windows,
    link: Link,
    unasked: VecDeque<Share>,
    /// Each with its length.
    coming: Option<(Fetch, usize)>,
    arrived: Option<(Memory, usize)>,
}

impl<'a> Stream<'a> {
    pub fn open(rdma: &'a Rdma, link: Link, shares: Vec<Share>, windows: &'a Windows) -> Result<Self> {
        let mut stream = Self { rdma, windows, link, unasked: shares.into(), coming: None, arrived: None };
        stream.ask_for_more()?;
        Ok(stream)
    }

    fn ask_for_more(&mut self) -> Result<()> {
        let (mut parts, mut room) = (Vec::new(), WINDOW_BYTES as u64);
        while room > 0
            && let Some(share) = self.unasked.pop_front()
        {
            let bytes = share.extent.bytes.min(room);
            if bytes < share.extent.bytes {
                self.unasked.push_front(share.slice(bytes..share.extent.bytes));
            }
            parts.push(share.slice(0..bytes));
            room -= bytes;
        }
        if !parts.is_empty() {
            let fetch = self.rdma.fetch(&mut self.link, &parts, self.windows.take()?, 0)?;
            self.coming = Some((fetch, WINDOW_BYTES - room as usize));
        }
        Ok(())
    }
}

impl Inflow for Stream<'_> {
    fn advance(&mut self) -> Result<()> {
        let (fetch, bytes) = self.coming.take().expect("some bytes are still to come");
        if let Some((used, _)) = self.arrived.replace((fetch.finish(&mut self.link)?, bytes)) {
            self.windows.give_back(used);
        }
        self.ask_for_more()
    }

    fn bytes(&self) -> &[u8] {
        self.arrived.as_ref().map_or(&[], |(window, bytes)| &window[..*bytes])
    }

    fn finish(self: Box<Self>) -> Link {
        if let Some((used, _)) = self.arrived {
            self.windows.give_back(used);
        }
        self.link
    }
}
