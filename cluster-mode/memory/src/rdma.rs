//! A member's side of gets and puts over RDMA. The link's stream carries requests, and never an object's bytes.

mod holder;
mod stream;

use crate::link::{Link, SILENCE_MAX};
use crate::object::{Extent, ObjectId, Share};
use crate::store::GONE;
use crate::wire::{self, Request};
use anyhow::{Result, ensure};
use gleaner_verbs::{Denied, Device, Memory, Operation, QueuePair, RemoteKey, Span};
pub use holder::Holder;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::net::TcpStream;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
pub use stream::Stream;

/// Any member may free an object, so the others never learn when to forget its key.
const KEYS_MAX: usize = 1 << 14;
/// A holder says nothing while it delivers, and even a slow disk must manage this much within the limit on silence.
const DELIVERY_BYTES_MAX: usize = 32 << 20;

pub struct Rdma {
    pub device: Arc<Device>,
    /// The key to each node's share of an allocated object, and that share's size.
    keys: Mutex<HashMap<(u32, ObjectId), (RemoteKey, u64)>>,
}

/// A get in flight, whose memory is with the link's queue pair.
#[must_use]
struct Fetch {
    awaits_delivery: bool,
}

impl Rdma {
    pub fn new(device: Arc<Device>) -> Self {
        Self { device, keys: Mutex::default() }
    }

    pub fn get(&self, link: &mut Link, share: &Share, mut memory: Memory, place: Range<usize>) -> Result<Memory> {
        for start in (0..place.len()).step_by(DELIVERY_BYTES_MAX) {
            let part = share.slice(start as u64..place.len().min(start + DELIVERY_BYTES_MAX) as u64);
            memory = self.fetch(link, &[part], memory, place.start + start)?.finish(link)?;
        }
        Ok(memory)
    }

    pub fn put(&self, link: &mut Link, share: &Share, memory: Memory, place: Range<usize>) -> Result<Memory> {
        let span = Span { local: place, remote: self.locate(link, &share.extent)? };
        self.pair(link)?.start(Operation::Write, memory, &[span])?;
        finish_batch(link)
    }

    /// Starts to fill the memory from `end` on. It READs what has a key, and asks the holder to WRITE the rest.
    fn fetch(&self, link: &mut Link, shares: &[Share], memory: Memory, mut end: usize) -> Result<Fetch> {
        let (mut reads, mut deliveries) = (Vec::new(), Vec::new());
        for Share { extent, key, .. } in shares {
            let local = end..end + extent.bytes as usize;
            end = local.end;
            match key {
                Some(remote) => reads.push(Span { local, remote: *remote }),
                None if extent.id.is_sealed() => {
                    deliveries.push((*extent, memory.remote_key()?.at(local.start as u64)))
                }
                None => reads.push(Span { local, remote: self.locate(link, extent)? }),
            }
        }
        self.pair(link)?.start(Operation::Read, memory, &reads)?;
        let awaits_delivery = !deliveries.is_empty();
        if awaits_delivery {
            link.send(&Request::Deliver(deliveries))?;
        }
        Ok(Fetch { awaits_delivery })
    }

    /// Only the first transfer with a share involves its holder's processor.
    fn locate(&self, link: &Link, extent: &Extent) -> Result<RemoteKey> {
        let name = (link.remote.number, extent.id);
        let known = self.keys.lock().get(&name).copied();
        let (key, share_bytes) = known.map_or_else(|| link.ask(&Request::Locate(extent.id)), Ok)?;
        if known.is_none() {
            let mut keys = self.keys.lock();
            if keys.len() == KEYS_MAX {
                keys.clear();
            }
            keys.insert(name, (key, share_bytes));
        }
        Ok(key.at(extent.within(share_bytes)?.start))
    }

    fn pair<'a>(&self, link: &'a mut Link) -> Result<&'a mut QueuePair> {
        let pair = match link.pair.take() {
            Some(pair) => pair,
            None => {
                let mut pair = QueuePair::new(&self.device)?;
                pair.connect(&link.ask(&Request::Connect(pair.endpoint()))?)?;
                pair
            }
        };
        Ok(link.pair.insert(pair))
    }
}

impl Fetch {
    fn finish(self, link: &mut Link) -> Result<Memory> {
        // First, so that after a failure the memory goes with the queue pair, which shuts out a late WRITE.
        if self.awaits_delivery {
            link.reply::<()>()?;
        }
        finish_batch(link)
    }
}

fn finish_batch(link: &mut Link) -> Result<Memory> {
    let mut pair = link.pair.take().expect("a batch was started");
    // The device would go on serving a node that has been left out.
    let outcome =
        link.remote.streams.check().and_then(|()| pair.finish(&|silence| keep_waiting(&link.stream, silence)));
    link.pair = Some(pair);
    outcome.map_err(|error| if error.is::<Denied>() { link.refused(GONE) } else { link.lost(error) })
}

/// The stream tells of a death or a cut seconds before the device does.
fn keep_waiting(stream: &TcpStream, silence: Duration) -> Result<()> {
    ensure!(silence < SILENCE_MAX, "its RDMA device has stopped answering");
    ensure!(!wire::is_closed(stream), "it has closed the connection");
    Ok(())
}
