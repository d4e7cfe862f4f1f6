//! The nodes that are alive, and the idle links to them.

use crate::link::{Link, Streams, Unreachable};
use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;

/// A link costs up to two descriptors at each end, and a process often has only 1,024.
const IDLE_LINKS_MAX: usize = 128;

/// A node of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    pub number: u32,
    pub address: SocketAddr,
    /// Whether [`crate::Tier::allocate`] may place shares on it.
    pub lends_memory: bool,
}

/// What the links to one node have in common.
pub struct Remote {
    pub number: u32,
    pub address: SocketAddr,
    pub streams: Streams,
}

#[derive(Default)]
pub struct Peers {
    living: Mutex<BTreeMap<u32, (Peer, Arc<Remote>)>>,
    /// The most recently used is last.
    idle: Mutex<VecDeque<Link>>,
}

impl Peers {
    pub fn set(&self, peers: Vec<Peer>) {
        let mut living = self.living.lock();
        let mut former = std::mem::take(&mut *living);
        for peer @ Peer { number, address, .. } in peers {
            let is_known = former.get(&number).is_some_and(|(known, _)| known.address == address);
            let remote = match is_known.then(|| former.remove(&number)).flatten() {
                Some((_, remote)) => remote,
                None => Arc::new(Remote { number, address, streams: Streams::new() }),
            };
            living.insert(number, (peer, remote));
        }
        former.values().for_each(|(_, dead)| dead.streams.cut());
        self.idle.lock().retain(|link| link.remote.streams.check().is_ok());
    }

    pub fn list(&self) -> Vec<Peer> {
        self.living.lock().values().map(|(peer, _)| *peer).collect()
    }

    pub fn remote(&self, node: u32) -> Result<Arc<Remote>> {
        let remote = self.living.lock().get(&node).map(|(_, remote)| remote.clone());
        remote.ok_or_else(|| anyhow!("it is not among the run's living nodes").context(Unreachable(node)))
    }

    pub fn take_idle(&self, remote: &Arc<Remote>) -> Option<Link> {
        let mut idle = self.idle.lock();
        let place = idle.iter().rposition(|link| Arc::ptr_eq(&link.remote, remote))?;
        idle.remove(place)
    }

    pub fn give_back(&self, link: Link) {
        let mut idle = self.idle.lock();
        idle.push_back(link);
        let oldest = (idle.len() > IDLE_LINKS_MAX).then(|| idle.pop_front());
        // Closing a link takes system calls, which others should not wait for.
        drop(idle);
        drop(oldest);
    }
}
