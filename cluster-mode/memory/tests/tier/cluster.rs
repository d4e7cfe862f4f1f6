//! A few nodes in one process.

use anyhow::Result;
use gleaner_core::{Pager, Urgency};
use gleaner_memory::{Fabric, Node, NodeSettings, Object, Peer, Sealed, Secret, Tier, Transport};
use std::io::Write;
use std::net::Ipv4Addr;

pub const MIB: u64 = 1 << 20;

pub struct Cluster {
    pub secret: Secret,
    pub nodes: Vec<Node>,
    pub pagers: Vec<Pager>,
    pub peers: Vec<Peer>,
}

pub fn transport() -> Transport {
    match std::env::var("GLEANER_TEST_TRANSPORT").as_deref() {
        Ok("rdma") => Transport::Rdma,
        Ok("tcp") | Err(_) => Transport::Tcp,
        Ok(other) => panic!("there is no transport named {other}"),
    }
}

impl Cluster {
    /// One node for each budget.
    pub fn start(budgets: &[u64]) -> Self {
        Self::start_with(budgets, |_| Fabric::default())
    }

    pub fn start_with(budgets: &[u64], fabric: impl Fn(u32) -> Fabric) -> Self {
        let secret = Secret::generate();
        let pagers: Vec<_> = budgets.iter().map(|&bytes| Pager::new(bytes, std::env::temp_dir())).collect();
        let start = |(number, pager): (u32, &Pager)| {
            let (secret, pager, bind) = (secret.clone(), pager.clone(), Ipv4Addr::LOCALHOST.into());
            let settings = NodeSettings { secret, number, transport: transport(), fabric: fabric(number), bind, pager };
            Node::start(settings).unwrap()
        };
        let nodes: Vec<_> = (0..).zip(&pagers).map(start).collect();
        let peers: Vec<_> = (0..).zip(&nodes).map(|(number, node)| peer(number, node.port())).collect();
        nodes.iter().for_each(|node| node.tier().set_peers(peers.clone()));
        Self { secret, nodes, pagers, peers }
    }

    pub fn tier(&self, node: usize) -> &Tier {
        self.nodes[node].tier()
    }

    /// A member that is not a node.
    pub fn program(&self) -> Tier {
        Tier::attach_with(&self.tier(0).invitation()).unwrap()
    }

    /// Through the node's pager, so that what does not fit its budget lies on disk.
    pub fn seal(&self, node: usize, bytes: &[u8]) -> Sealed {
        let mut writer = self.pagers[node].writer(bytes.len() as u64, Urgency::Soon);
        bytes.chunks(100_000).for_each(|chunk| writer.write_all(chunk).unwrap());
        self.nodes[node].seal(writer.finish()).unwrap()
    }
}

pub fn peer(number: u32, port: u16) -> Peer {
    Peer { number, address: (Ipv4Addr::LOCALHOST, port).into(), lends_memory: true }
}

pub fn noise(seed: u64, bytes: u64) -> Vec<u8> {
    let mut noise = vec![0; bytes as usize];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    noise
}

pub fn get(tier: &Tier, object: &Object, offset: u64, bytes: u64) -> Result<Vec<u8>> {
    Ok(tier.get(object, offset, tier.buffer(bytes as usize)?).wait()?.to_vec())
}

pub fn put(tier: &Tier, object: &Object, offset: u64, bytes: &[u8]) -> Result<()> {
    let mut buffer = tier.buffer(bytes.len())?;
    buffer.copy_from_slice(bytes);
    tier.put(object, offset, buffer).wait().map(drop)
}

/// Each object's bytes. It also checks their order.
pub fn read(tier: &Tier, objects: &[Object]) -> Result<Vec<Vec<u8>>> {
    let (mut contents, mut latest) = (vec![Vec::new(); objects.len()], 0);
    tier.read(objects, &mut |index, bytes| {
        assert!(index >= std::mem::replace(&mut latest, index));
        contents[index].extend_from_slice(bytes);
        Ok(())
    })?;
    Ok(contents)
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, words: &str) {
    let message = format!("{:#}", outcome.err().expect("it fails"));
    assert!(message.contains(words), "{message}");
}
