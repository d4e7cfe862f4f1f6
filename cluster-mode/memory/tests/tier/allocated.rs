//! Objects that programs allocate, change and free.

use crate::cluster::{Cluster, MIB, assert_fails, get, noise, put, read};
use gleaner_memory::{Object, Peer};

#[test]
fn an_object_larger_than_any_node_starts_as_zeros_and_outlives_its_program() {
    let cluster = Cluster::start(&[2 * MIB, MIB / 2, 2 * MIB]);
    let (first, content) = (cluster.program(), noise(1, 4 * MIB - 7));
    let object = first.allocate(4 * MIB).unwrap();
    assert_eq!((object.len(), object.nodes()), (4 * MIB, vec![0, 1, 2]));
    assert!(get(&first, &object, 0, 4 * MIB).unwrap() == vec![0; 4 << 20]);
    put(&first, &object, 7, &content).unwrap();
    let word = object.to_string();
    drop(first);

    let object: Object = word.parse().unwrap();
    assert!(get(&cluster.program(), &object, 7, 4 * MIB - 7).unwrap() == content);
    assert!(read(cluster.tier(1), &[object.slice(7..4 * MIB)]).unwrap() == [content]);
}

#[test]
fn a_transfer_longer_than_a_devices_largest_message_arrives_whole() {
    let cluster = Cluster::start(&[10 * MIB]);
    let (tier, content) = (cluster.program(), noise(2, 9 * MIB));
    let object = tier.allocate_on(0, 9 * MIB).unwrap();
    put(&tier, &object, 0, &content).unwrap();
    assert!(get(&tier, &object, 0, 9 * MIB).unwrap() == content);
}

#[test]
fn many_transfers_run_at_once_and_dropping_one_waits_for_it() {
    let cluster = Cluster::start(&[MIB]);
    let (tier, content) = (cluster.program(), noise(3, 40_000));
    let object = tier.allocate(40_000).unwrap();
    let start = |(offset, chunk): (u64, &[u8])| {
        let mut buffer = tier.buffer(chunk.len()).unwrap();
        buffer.copy_from_slice(chunk);
        tier.put(&object, offset, buffer)
    };
    drop((0..).step_by(1000).zip(content.chunks(1000)).map(start).collect::<Vec<_>>());
    assert!(get(&tier, &object, 0, 40_000).unwrap() == content);
}

#[test]
fn a_full_tier_refuses_whole_and_freeing_makes_room() {
    let cluster = Cluster::start(&[MIB, MIB]);
    let tier = cluster.program();
    assert_fails(tier.allocate(2 * MIB + 1), "the memory tier is full");
    assert_fails(tier.allocate_on(1, MIB + 1), "node 1: its part of the memory tier is full");
    let object = tier.allocate(2 * MIB).unwrap();
    assert_fails(tier.allocate(1), "the memory tier is full");
    tier.free(object).unwrap();
    assert!(cluster.pagers.iter().all(|pager| pager.spare_bytes() == MIB));
}

#[test]
fn a_node_that_lends_nothing_gets_no_share() {
    let cluster = Cluster::start(&[4 * MIB, 4 * MIB]);
    let tier = cluster.program();
    tier.set_peers(vec![Peer { lends_memory: false, ..cluster.peers[0] }, cluster.peers[1]]);
    assert_eq!(tier.allocate(3 * MIB).unwrap().nodes(), [1]);
    assert_fails(tier.allocate_on(0, 1), "lends no memory");
}

#[test]
fn empty_objects_and_buffers_work() {
    let cluster = Cluster::start(&[MIB]);
    let tier = cluster.program();
    let object = tier.allocate(0).unwrap();
    assert!(get(&tier, &object, 0, 0).unwrap().is_empty());
    tier.free(object).unwrap();
}

#[test]
fn misuse_is_refused_and_harms_nothing() {
    let cluster = Cluster::start(&[MIB]);
    let tier = cluster.program();
    let object = tier.allocate(0x100).unwrap();
    assert_fails(get(&tier, &object, 0xff, 2), "outside the object");
    assert_fails(put(&tier, &object, u64::MAX, b"ab"), "outside the object");
    let mistyped: Object = format!("{object}0").parse().unwrap();
    assert_fails(get(&tier, &mistyped, 0xff, 2), "outside the object");
    assert_fails(put(&tier, &mistyped, 0xff, b"ab"), "outside the object");
    assert_fails(tier.free(object.slice(0..9)), "a slice cannot be freed");
    assert_eq!(get(&tier, &object, 0, 0x100).unwrap(), [0; 0x100]);

    cluster.program().free(object.clone()).unwrap();
    let successor = tier.allocate(0x100).unwrap();
    assert_fails(put(&tier, &object, 0, b"ab"), "has been freed");
    assert_fails(get(&tier, &object, 0, 1), "has been freed");
    assert_fails(tier.free(object), "has been freed");
    assert_eq!(get(&tier, &successor, 0, 0x100).unwrap(), [0; 0x100]);
}
