use crate::rig::{AMPLE_MEMORY_BYTES, map, run, scratch};
use gleaner_mapreduce::{WordCount, sizes};

fn assert_balanced(part_bytes: impl Iterator<Item = u64>) {
    let part_bytes: Vec<u64> = part_bytes.collect();
    let mean = part_bytes.iter().sum::<u64>() / part_bytes.len() as u64;
    assert!(part_bytes.iter().all(|bytes| (mean / 2..mean * 2).contains(bytes)), "{part_bytes:?}");
}

/// In order already, and most of its words are one and the same.
fn skewed_text() -> Vec<u8> {
    (0..40_000).map(|number| format!("the the the the {number:06}\n")).collect::<String>().into_bytes()
}

#[test]
fn the_ranges_of_a_combining_job_have_about_as_many_distinct_keys() {
    assert_balanced(run(&WordCount, &skewed_text(), 10_000, 8).iter().map(|part| part.len() as u64));
}

#[test]
fn without_splitters_a_hash_spreads_the_keys() {
    let (_, made) = map(&WordCount, &skewed_text(), 64, &mut scratch(AMPLE_MEMORY_BYTES)).unwrap();
    assert_balanced(made.section_bytes.into_iter());
}

#[test]
fn the_result_is_in_order_even_if_the_sample_finds_no_key() {
    let blank = "\n".repeat(300_000);
    let text = [&blank[..3000], "d b a c\n", &blank].concat();
    assert_eq!(run(&WordCount, text.as_bytes(), usize::MAX, 4)[0], b"a\t1\nb\t1\nc\t1\nd\t1\n");
}

#[test]
fn every_core_gets_as_many_chunks_and_a_small_input_is_not_divided() {
    for combines in [false, true] {
        assert_eq!(1_000_000_007_u64.div_ceil(sizes(1_000_000_007, 6, 1 << 30, combines).chunk_bytes) % 6, 0);
        for input_bytes in [0, 1000] {
            let small = sizes(input_bytes, 6, 0, combines);
            assert!(small.chunk_bytes > input_bytes && small.partitions == 1);
        }
    }
}
