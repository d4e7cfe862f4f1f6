use crate::rig::{AMPLE_MEMORY_BYTES, TINY_MEMORY_BYTES, scratch};
use fastrand::Rng;
use gleaner_core::Data;
use gleaner_mapreduce::{Collector, Merger, Scratch, merge_runs};

type Pair = (u32, Vec<u8>, Vec<u8>);

fn pairs(random: &mut Rng, count: usize, partitions: u32) -> Vec<Pair> {
    let bytes = |random: &mut Rng| {
        let length = random.choice([0, 1, 2, 5, 12, 13, 14, 15, 127, 128, 1000]).unwrap();
        let mut bytes = vec![random.choice([0, 255]).unwrap(); length];
        bytes.iter_mut().rev().take(2).for_each(|byte| *byte = random.choice([0, 1, 255]).unwrap());
        bytes
    };
    (0..count).map(|_| (random.u32(..partitions), bytes(random), bytes(random))).collect()
}

fn collect<'a>(pairs: &[Pair], partitions: u32, scratch: &'a mut Scratch) -> Collector<'a> {
    let mut collector = Collector::new(partitions, scratch);
    pairs.iter().for_each(|(partition, key, value)| collector.push(*partition, key, value).unwrap());
    collector
}

fn sorted(mut pairs: Vec<Pair>) -> Vec<Pair> {
    pairs.sort_by(|left, right| (left.0, &left.1).cmp(&(right.0, &right.1)));
    pairs
}

fn read(runs: &Data, partition: u32, scratch: &mut Scratch) -> Vec<Pair> {
    let mut merger = Merger::new(runs, scratch).unwrap();
    std::iter::from_fn(|| merger.next_pair().unwrap().map(|(key, value)| (partition, key.into(), value.into())))
        .collect()
}

#[test]
fn a_collector_sorts_stably_by_partition_and_key() {
    let mut random = Rng::with_seed(1);
    for memory_bytes in [TINY_MEMORY_BYTES, AMPLE_MEMORY_BYTES] {
        let scratch = &mut scratch(memory_bytes);
        for (count, partitions) in [(0, 2), (1, 1), (3000, 1), (3000, 256), (3000, 257), (300, 70_000)] {
            let pairs = pairs(&mut random, count, partitions);
            let (mut replayed, mut written) = (Vec::new(), Vec::new());
            let keep = |partition, key: &[u8], value: &[u8]| {
                replayed.push((partition, key.to_vec(), value.to_vec()));
                Ok(())
            };
            collect(&pairs, partitions, scratch).replay(keep).unwrap();
            let section_bytes = collect(&pairs, partitions, scratch).write_sections(&mut written).unwrap();
            assert_eq!(section_bytes.len(), partitions as usize);
            let sections = Data::from(written).split(&section_bytes);
            let read: Vec<_> =
                sections.iter().zip(0..).flat_map(|(run, partition)| read(run, partition, scratch)).collect();
            assert!(replayed == sorted(pairs) && read == replayed, "{count} pairs, {partitions} partitions");
        }
    }
}

#[test]
fn any_number_of_runs_merge_stably() {
    let mut random = Rng::with_seed(2);
    let [tiny, ample] = &mut [TINY_MEMORY_BYTES, AMPLE_MEMORY_BYTES].map(scratch);
    for runs in [0, 1, 2, 3, 17, 3000] {
        let (mut all, mut joined) = (Vec::new(), Vec::new());
        for count in (0..5).cycle().skip(1).take(runs) {
            let pairs = pairs(&mut random, count, 1);
            collect(&pairs, 1, ample).write_sections(&mut joined).unwrap();
            all.extend(pairs);
        }
        let (expected, joined) = (sorted(all), Data::from(joined));
        for scratch in [&mut *tiny, &mut *ample] {
            let mut merged = Vec::new();
            assert_eq!(merge_runs(&joined, &mut merged, scratch).unwrap(), merged.len() as u64);
            assert!(
                read(&joined, 0, scratch) == expected && read(&merged.into(), 0, scratch) == expected,
                "{runs} runs"
            );
        }
    }
}

#[test]
fn more_runs_than_one_merge_can_number_take_another_pass() {
    let (scratch, mut run) = (&mut scratch(AMPLE_MEMORY_BYTES), Vec::new());
    collect(&[(0, vec![1], vec![2])], 1, scratch).write_sections(&mut run).unwrap();
    assert_eq!(read(&run.repeat(70_000).into(), 0, scratch).len(), 70_000);
}

#[test]
fn the_longest_pairs_are_sorted_and_longer_ones_are_refused() {
    for memory_bytes in [TINY_MEMORY_BYTES, 40 << 20] {
        let (scratch, mut run) = (&mut scratch(memory_bytes), Vec::new());
        let length = scratch.record_bytes_max();
        let pairs = [3, 1, 2, 0].map(|byte| (0, vec![byte; length - 1], vec![byte])).to_vec();
        let mut collector = collect(&pairs, 1, scratch);
        assert!(collector.push(0, &vec![0; length], b"x").unwrap_err().to_string().contains("raise --memory"));
        assert!(collector.push(1, b"", b"").unwrap_err().to_string().contains("partition 1 of only 1"));
        collector.write_sections(&mut run).unwrap();
        assert!(read(&run.into(), 0, scratch) == sorted(pairs));
    }
}
