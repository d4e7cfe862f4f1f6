//! Streaming many small objects in order, from many nodes at once.

use crate::link::Link;
use crate::object::Share;
use crate::store::Store;
use crate::wire::EXTENTS_MAX;
use crate::{Object, Tier, rdma, tcp};
use anyhow::Result;
use std::collections::BTreeMap;
use std::io;

/// How many nodes send to one reader at once. Each takes a link and a window or two.
const SENDERS_MAX: usize = 16;

type Take<'a> = dyn FnMut(usize, &[u8]) -> io::Result<()> + 'a;

/// The bytes of a list of shares on one node, a window at a time.
pub trait Inflow {
    /// Waits for the next bytes. It is called only while some are still to come.
    fn advance(&mut self) -> Result<()>;

    /// Those that came last.
    fn bytes(&self) -> &[u8];

    /// After the last byte.
    fn finish(self: Box<Self>) -> Link;
}

struct Sender<'a> {
    inflow: Box<dyn Inflow + 'a>,
    taken_bytes: usize,
}

/// Consecutive shares that are all asked for before the first is read.
#[derive(Default)]
struct Round {
    /// Each with the index of its object.
    shares: Vec<(usize, Share)>,
    by_sender: BTreeMap<u32, Vec<Share>>,
}

impl Tier {
    /// Hands the objects' bytes to `take` in order, with the index of the object that they belong to.
    /// An object may arrive in several calls, and an empty one arrives in none.
    pub fn read(&self, objects: &[Object], take: &mut Take) -> Result<()> {
        let mut round = Round::default();
        for (index, object) in objects.iter().enumerate() {
            for share in &object.shares {
                let is_crowded = round.by_sender.len() == SENDERS_MAX && !round.by_sender.contains_key(&share.node);
                if is_crowded || round.shares.len() == EXTENTS_MAX {
                    self.read_round(std::mem::take(&mut round), take)?;
                }
                round.shares.push((index, *share));
                if self.store_with(share).is_none() {
                    round.by_sender.entry(share.node).or_default().push(*share);
                }
            }
        }
        self.read_round(round, take)
    }

    fn read_round(&self, round: Round, take: &mut Take) -> Result<()> {
        let mut senders = BTreeMap::new();
        for (node, shares) in round.by_sender {
            senders.insert(node, Sender { inflow: self.inflow(self.link(node)?, shares)?, taken_bytes: 0 });
        }
        for (index, share) in round.shares {
            let take = &mut |bytes: &[u8]| take(index, bytes);
            match self.store_with(&share) {
                Some(store) => store.find(&[share.extent])?.write_to(&mut Taker(take))?,
                None => senders.get_mut(&share.node).expect("it was asked").pass_on(share.extent.bytes, take)?,
            }
        }
        senders.into_values().for_each(|sender| self.0.peers.give_back(sender.inflow.finish()));
        Ok(())
    }

    fn inflow(&self, link: Link, shares: Vec<Share>) -> Result<Box<dyn Inflow + '_>> {
        Ok(match &self.0.rdma {
            Some(device) => Box::new(rdma::Stream::open(device, link, shares, &self.0.windows)?),
            None => Box::new(tcp::Stream::open(link, &shares, &self.0.windows)?),
        })
    }

    /// A node reads its own blocks where they lie.
    fn store_with(&self, share: &Share) -> Option<&Store> {
        self.0.own_store.as_deref().filter(|store| store.node == share.node && share.extent.id.is_sealed())
    }
}

impl Sender<'_> {
    fn pass_on(&mut self, mut bytes: u64, take: &mut impl FnMut(&[u8]) -> io::Result<()>) -> Result<()> {
        while bytes > 0 {
            if self.taken_bytes == self.inflow.bytes().len() {
                self.inflow.advance()?;
                self.taken_bytes = 0;
            }
            let ready = &self.inflow.bytes()[self.taken_bytes..];
            let count = bytes.min(ready.len() as u64) as usize;
            take(&ready[..count])?;
            self.taken_bytes += count;
            bytes -= count as u64;
        }
        Ok(())
    }
}

struct Taker<F>(F);

impl<F: FnMut(&[u8]) -> io::Result<()>> io::Write for Taker<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
