//! What the probe says, and what only a device can show.

use crate::cluster::{Cluster, MIB, noise, read, transport};
use gleaner_memory::{Fabric, Transport};

#[test]
fn the_probe_describes_the_port_or_says_which_wish_cannot_be_met() {
    let refusal = |fabric: Fabric| fabric.probe(0).unwrap_err();
    assert!(refusal(Fabric { rdma_mtu: Some(1500), ..Fabric::default() }).contains("256, 512"));
    let no_device = refusal(Fabric { rdma_device: Some("absent".into()), ..Fabric::default() });
    assert!(no_device.contains("no RDMA device") || no_device.contains("cannot load libibverbs"), "{no_device}");
    if transport() == Transport::Rdma {
        let description = Fabric { rdma_mtu: Some(512), ..Fabric::default() }.probe(MIB).unwrap();
        assert!(description.contains(" port ") && description.ends_with("MTU 512"), "{description}");
        assert!(refusal(Fabric { rdma_port: Some(99), ..Fabric::default() }).contains("no active port 99"));
        assert!(refusal(Fabric { rdma_gid_index: Some(255), ..Fabric::default() }).contains("no GID 255"));
    }
}

#[test]
fn nodes_with_different_mtus_agree_on_the_smaller() {
    let fabric = |node| Fabric { rdma_mtu: (node == 0).then_some(512), ..Fabric::default() };
    let (cluster, content) = (Cluster::start_with(&[MIB, MIB], fabric), noise(1, 20_000));
    for node in 0..2 {
        let block = cluster.seal(node, &content);
        assert!(read(cluster.tier(1 - node), &[block.object().clone()]).unwrap()[0] == content);
    }
}
