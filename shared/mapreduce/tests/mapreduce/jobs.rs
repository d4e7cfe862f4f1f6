use crate::rig::{self, AMPLE_MEMORY_BYTES, TINY_MEMORY_BYTES, cases, run, scratch, words};
use anyhow::Result;
use gleaner_core::Data;
use gleaner_mapreduce::{
    Combine, Compare, Emitter, Line, MapReduce, Output, Partition, Source, Step, Values, hash_partition,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Lists the offsets of each word's lines. Its combiner has values on the heap.
#[derive(Serialize, Deserialize)]
struct Index<const COMBINES: bool>;

impl<const COMBINES: bool> MapReduce for Index<COMBINES> {
    type Value = Vec<u64>;

    const COMBINE: Option<Combine<Self>> = if COMBINES { Some(|_, all, more| all.extend(more)) } else { None };

    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()> {
        out.count("lines", line.file, 1);
        line.text()?.split_whitespace().try_for_each(|word| out.emit(word, vec![line.offset]))
    }

    fn reduce(&self, word: &[u8], offsets: &mut Values<Self>, out: &mut Output) -> Result<()> {
        out.count("words", "all", 1);
        writeln!(out, "{} {:?}", str::from_utf8(word)?, offsets.flatten().collect::<Vec<_>>())
    }
}

fn offsets_by_word(text: &str) -> BTreeMap<&str, Vec<u64>> {
    let mut offsets = BTreeMap::<_, Vec<_>>::new();
    words(text).for_each(|(word, offset)| offsets.entry(word).or_default().push(offset));
    offsets
}

#[test]
fn keys_are_reduced_in_order_with_their_values_in_the_order_of_the_input() {
    for (seed, text, chunk_lines, partitions) in cases() {
        let expected: String = offsets_by_word(&text).iter().map(|(word, all)| format!("{word} {all:?}\n")).collect();
        assert!(
            run(&Index::<false>, text.as_bytes(), chunk_lines, partitions).concat() == expected.as_bytes(),
            "{seed}"
        );
        assert!(
            run(&Index::<true>, text.as_bytes(), chunk_lines, partitions).concat() == expected.as_bytes(),
            "{seed}"
        );
    }
}

#[test]
fn a_job_without_partitions_reduces_each_pair_at_once_and_knows_where_its_line_is() {
    let sources = [("a", 100, 6), ("none", 0, 0), ("b", 0, 4)];
    let sources = sources.map(|(name, offset, bytes)| Source { name: name.into(), offset, bytes }).to_vec();
    let inputs = [b"z y\nz\n\nx w".to_vec().into(), Data::default()];
    let map = Step::Map { number: 0, sources, partitions: 0 };
    let (output, made) = rig::step(&Index::<true>, map, &inputs, &mut scratch(TINY_MEMORY_BYTES)).unwrap();
    assert_eq!(output, b"z [100]\ny [100]\nz [104]\nx [1]\nw [1]\n");
    assert_eq!([made.counters["lines"]["a"], made.counters["lines"]["b"], made.counters["words"]["all"]], [2, 2, 5]);
}

#[test]
fn a_map_step_reports_its_counters() {
    let (_, made) = rig::map(&Index::<false>, b"a\nb\n", 2, &mut scratch(AMPLE_MEMORY_BYTES)).unwrap();
    assert_eq!(made.counters["lines"]["input"], 2);
}

/// Its total depends on the order and the grouping of values, as a sum of floating-point numbers does.
#[derive(Serialize, Deserialize)]
struct Checksum;

fn mix(total: u64, next: u64) -> u64 {
    total.wrapping_mul(31).wrapping_add(next)
}

impl MapReduce for Checksum {
    type Value = u64;

    const COMBINE: Option<Combine<Self>> = Some(|_, total, next| *total = mix(*total, next));

    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()> {
        line.text()?.split_whitespace().try_for_each(|word| match line.offset % 5 {
            0 => out.emit_spans(word.as_bytes(), &[[0, word.len() as u32]], line.offset),
            _ => out.emit(word, line.offset),
        })
    }

    fn reduce(&self, word: &[u8], totals: &mut Values<Self>, out: &mut Output) -> Result<()> {
        writeln!(out, "{} {:?}", str::from_utf8(word)?, totals.collect::<Vec<_>>())
    }
}

#[test]
fn a_map_step_folds_the_values_of_a_key_one_by_one_whatever_its_memory() {
    for (seed, text, _, partitions) in cases() {
        let line = |(word, offsets): (_, Vec<u64>)| format!("{word} [{}]\n", offsets.into_iter().fold(0, mix));
        let expected: String = offsets_by_word(&text).into_iter().map(line).collect();
        assert!(run(&Checksum, text.as_bytes(), usize::MAX, partitions).concat() == expected.as_bytes(), "{seed}");
    }
}

/// Groups words by their first two bytes, in falling order, and takes only the first few of each group.
#[derive(Serialize, Deserialize)]
struct Last<const HASHES: bool> {
    count: usize,
}

impl<const HASHES: bool> MapReduce for Last<HASHES> {
    type Value = u64;

    const COMPARE: Option<Compare<Self>> = Some(|_, left, right| right.cmp(left));
    const PARTITION: Option<Partition<Self>> =
        if HASHES { Some(|_, group, count| hash_partition(group, count)) } else { None };

    fn group<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        key.get(..2).unwrap_or(key)
    }

    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()> {
        line.text()?.split_whitespace().try_for_each(|word| out.emit(word, line.offset))
    }

    fn reduce(&self, group: &[u8], offsets: &mut Values<Self>, out: &mut Output) -> Result<()> {
        for _ in 0..self.count {
            let Some(offset) = offsets.next() else { break };
            out.line(&[group, offsets.key(), offset.to_string().as_bytes()])?;
        }
        Ok(())
    }
}

#[test]
fn a_secondary_sort_in_a_custom_order_keeps_each_group_whole() {
    for ((seed, text, chunk_lines, partitions), count) in cases().zip([1, 0, 3, 1000, 20, 20]) {
        let mut pairs: Vec<_> =
            words(&text).map(|(word, offset)| (word.get(..2).unwrap_or(word), word, offset)).collect();
        pairs.sort_by(|left, right| right.1.cmp(left.1));
        let expected = |in_part: &dyn Fn(&str) -> bool| {
            let taken = pairs.chunk_by(|left, right| left.0 == right.0).flat_map(|group| group.iter().take(count));
            let lines = taken
                .filter(|pair| in_part(pair.0))
                .map(|(group, word, offset)| format!("{group}\t{word}\t{offset}\n"));
            lines.collect::<String>().into_bytes()
        };
        let ranged = run(&Last::<false> { count }, text.as_bytes(), chunk_lines, partitions);
        assert!(ranged.concat() == expected(&|_| true), "{seed}");
        for (part, number) in
            run(&Last::<true> { count }, text.as_bytes(), chunk_lines, partitions).into_iter().zip(0..)
        {
            assert!(part == expected(&|group| hash_partition(group.as_bytes(), partitions) == number), "{seed}");
        }
    }
}
