//! The engine's immutable blocks.

use crate::cluster::{Cluster, MIB, assert_fails, get, noise, put, read};
use gleaner_core::{Data, decode, encode};
use gleaner_memory::Object;

#[test]
fn several_threads_read_sections_in_order_from_memory_and_disk_on_several_nodes() {
    // The first block is in memory, the second partly, and the third not at all.
    let cluster = Cluster::start(&[8 * MIB, 2 * MIB, 0]);
    let contents: Vec<_> = (0..3).map(|seed| noise(seed, 3 * MIB)).collect();
    let blocks: Vec<_> = contents.iter().enumerate().map(|(node, bytes)| cluster.seal(node, bytes)).collect();
    let read_sections = |reader: usize| {
        let mut random = fastrand::Rng::with_seed(reader as u64);
        let section = |number: usize| {
            let (node, start) = (random.usize(..3), random.usize(..2_500_000));
            let end = start + [0, 1, 600_000].get(number % 30).copied().unwrap_or(40_000);
            let object: Object = decode(&encode(blocks[node].object())).unwrap();
            (object.slice(start as u64..end as u64), &contents[node][start..end])
        };
        let (objects, expected): (Vec<_>, Vec<_>) = (0..90).map(section).unzip();
        assert!(read(cluster.tier(reader), &objects).unwrap() == expected);
    };
    std::thread::scope(|scope| {
        for reader in [0, 0, 1] {
            scope.spawn(move || read_sections(reader));
        }
    });
    assert!(get(&cluster.program(), blocks[1].object(), 5, 3 * MIB - 5).unwrap() == contents[1][5..]);
}

#[test]
fn one_read_may_name_any_number_of_pieces_and_nodes() {
    let cluster = Cluster::start(&[MIB; 18]);
    let content = noise(1, 9000);
    let blocks: Vec<_> = (0..18).map(|node| cluster.seal(node, &content)).collect();
    let piece = |at: u64| blocks[if at < 40 { at as usize % 18 } else { 0 }].object().slice(at..at + 1);
    assert!(read(&cluster.program(), &(0..9000).map(piece).collect::<Vec<_>>()).unwrap().concat() == content);
}

#[test]
fn a_block_of_many_small_stretches_reads_whole_also_by_its_word() {
    let cluster = Cluster::start(&[MIB]);
    let content = noise(2, 5000);
    let pages = content.chunks(500).flat_map(|page| Data::from(page.to_vec()).split(&[100, 400]));
    let (block, empty) = (cluster.nodes[0].seal(pages.collect()).unwrap(), cluster.seal(0, b""));
    let objects = [block.object().clone(), empty.object().clone(), block.object().to_string().parse().unwrap()];
    assert!(read(&cluster.program(), &objects).unwrap() == [&content[..], b"", &content]);
}

#[test]
fn a_block_cannot_be_changed_and_is_gone_once_dropped() {
    let cluster = Cluster::start(&[MIB, 0]);
    let tier = cluster.program();
    for node in 0..2 {
        let block = cluster.seal(node, b"fixed");
        let objects = [block.object().clone()];
        assert_fails(put(&tier, block.object(), 0, b"x"), "sealed");
        assert_fails(tier.free(block.object().clone()), "sealed");
        assert_eq!(read(&tier, &objects).unwrap(), [b"fixed"]);
        drop(block);
        let _successor = cluster.seal(node, b"other");
        assert_fails(read(&tier, &objects), "has been freed");
        assert_fails(read(cluster.tier(node), &objects), "has been freed");
    }
}

#[test]
fn a_block_withdrawn_in_mid_read_gives_its_own_bytes_or_an_error() {
    let cluster = Cluster::start(&[8 * MIB]);
    let content = noise(3, 2 * MIB);
    let mut block = cluster.seal(0, &content);
    let (objects, mut received) = (vec![block.object().clone(); 8], Vec::new());
    let outcome = cluster.program().read(&objects, &mut |_, bytes| {
        if received.is_empty() {
            block = cluster.seal(0, b"");
            block = cluster.seal(0, &noise(4, 2 * MIB));
        }
        received.extend_from_slice(bytes);
        Ok(())
    });
    assert!(content.repeat(8).starts_with(&received));
    assert_eq!(outcome.is_ok(), received.len() == 8 * content.len());
}

#[test]
fn a_readers_own_error_comes_back_and_spoils_no_later_read() {
    let cluster = Cluster::start(&[4 * MIB]);
    let (tier, content) = (cluster.program(), noise(5, MIB));
    let block = cluster.seal(0, &content);
    let objects = [block.object().clone()];
    assert_fails(tier.read(&objects, &mut |_, _| Err(std::io::Error::other("no room"))), "no room");
    assert!(read(&tier, &objects).unwrap() == [content]);
}
