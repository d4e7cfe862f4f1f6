//! Nodes that die or fall silent.

use crate::cluster::{Cluster, MIB, get, noise, peer, read};
use anyhow::Result;
use gleaner_core::{Data, Storage};
use gleaner_memory::Unreachable;
use std::net::TcpListener;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

#[track_caller]
fn assert_unreachable<T>(outcome: Result<T>, node: u32) {
    let error = outcome.err().expect("it fails");
    assert_eq!(error.downcast_ref(), Some(&Unreachable(node)), "{error:#}");
}

/// A read meets the test at the barrier twice: when it has begun, and to be let go.
struct StalledDisk(Barrier);

impl Storage for StalledDisk {
    fn read_at(&self, _: u64, _: &mut [u8]) -> std::io::Result<()> {
        self.0.wait();
        self.0.wait();
        Ok(())
    }
}

#[test]
fn a_node_that_has_stopped_is_unreachable_on_old_links_and_new() {
    let mut cluster = Cluster::start(&[MIB, MIB]);
    let block = cluster.seal(1, b"bytes");
    assert_eq!(get(cluster.tier(0), block.object(), 0, 5).unwrap(), b"bytes");
    cluster.nodes.pop();
    // A device goes on answering until the node's threads have closed their queue pairs.
    let mut gets = (0..100_000).map(|_| get(cluster.tier(0), block.object(), 0, 5));
    assert_unreachable(gets.find(Result::is_err).expect("the node stops"), 1);
    assert_unreachable(read(&cluster.program(), &[block.object().clone()]), 1);
    assert_unreachable(cluster.tier(0).allocate(2 * MIB), 1);
    assert_eq!(cluster.tier(0).allocate(MIB).unwrap().nodes(), [0]);
}

#[test]
fn leaving_a_peer_out_fails_its_transfers_at_once_and_no_others() {
    let cluster = Cluster::start(&[MIB, MIB]);
    let (tier, disk) = (cluster.program(), Arc::new(StalledDisk(Barrier::new(2))));
    let (healthy, stalled) = (cluster.seal(0, b"x"), cluster.nodes[1].seal(Data::new(disk.clone(), 0..9)).unwrap());
    let transfer = tier.get(stalled.object(), 0, tier.buffer(9).unwrap());
    disk.0.wait();
    let start = Instant::now();
    tier.set_peers(cluster.peers[..1].to_vec());
    assert_unreachable(transfer.wait(), 1);
    assert_unreachable(get(&tier, stalled.object(), 0, 9), 1);
    assert_eq!(get(&tier, healthy.object(), 0, 1).unwrap(), b"x");
    // Nor does dropping a node wait for its stalled thread.
    drop(cluster);
    assert!(start.elapsed() < Duration::from_secs(8));
    disk.0.wait();
}

#[test]
fn leaving_a_peer_out_ends_a_long_read() {
    let cluster = Cluster::start(&[4 * MIB]);
    let (tier, block) = (cluster.program(), cluster.seal(0, &noise(1, MIB)));
    let outcome = tier.read(&vec![block.object().clone(); 100], &mut |_, _| {
        tier.set_peers(Vec::new());
        Ok(())
    });
    assert_unreachable(outcome, 0);
}

#[test]
fn a_silent_peer_gives_an_error_and_not_a_hang() {
    let cluster = Cluster::start(&[MIB]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    cluster.tier(0).set_peers(vec![peer(7, silent.local_addr().unwrap().port())]);
    assert_unreachable(cluster.tier(0).allocate_on(7, 1), 7);
}
