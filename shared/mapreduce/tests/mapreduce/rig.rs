//! Runs a job's steps one after another, on made-up input.

use anyhow::Result;
use fastrand::Rng;
use gleaner_core::{Data, Pager};
use gleaner_mapreduce::{Made, MapReduce, Scratch, Source, Step, is_ordered, perform};

pub const TINY_MEMORY_BYTES: u64 = 16 << 10;
pub const AMPLE_MEMORY_BYTES: u64 = 1 << 30;

/// A tiny one spills to disk.
pub fn scratch(memory_bytes: u64) -> Scratch {
    Scratch::new(memory_bytes, Pager::new(memory_bytes, std::env::temp_dir()))
}

pub fn step<J: MapReduce>(job: &J, step: Step, inputs: &[Data], scratch: &mut Scratch) -> Result<(Vec<u8>, Made)> {
    let mut output = Vec::new();
    let made = perform(job, &step, inputs, &mut output, scratch)?;
    assert_eq!(made.section_bytes.iter().sum::<u64>(), output.len() as u64);
    Ok((output, made))
}

/// Maps text as the whole of a file called `input`, with no splitters.
pub fn map<J: MapReduce>(job: &J, text: &[u8], partitions: u32, scratch: &mut Scratch) -> Result<(Vec<u8>, Made)> {
    let sources = vec![Source { name: "input".into(), offset: 0, bytes: text.len() as u64 }];
    step(job, Step::Map { number: 0, sources, partitions }, &[text.to_vec().into(), Data::default()], scratch)
}

/// The parts of the result. Each step is run with tiny and with ample memory, and must give the same bytes.
pub fn run<J: MapReduce>(job: &J, text: &[u8], chunk_lines: usize, partitions: u32) -> Vec<Vec<u8>> {
    let mut scratches = [TINY_MEMORY_BYTES, AMPLE_MEMORY_BYTES].map(scratch);
    let mut perform = |which: Step, inputs: &[Data]| {
        let [tiny, ample] = scratches.each_mut().map(|scratch| step(job, which.clone(), inputs, scratch).unwrap());
        assert!(tiny.0 == ample.0 && tiny.1.section_bytes == ample.1.section_bytes, "{which:?} depends on memory");
        Data::from(tiny.0).split(&tiny.1.section_bytes)
    };
    let splitters = match is_ordered(job) {
        true => perform(Step::Sample { partitions }, &[text.to_vec().into()]).remove(0),
        false => Data::default(),
    };
    let (lines, mut offset) = (text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>(), 0);
    let mut mapped = Vec::new();
    for (chunk, number) in lines.chunks(chunk_lines).map(<[_]>::concat).zip(0..) {
        let sources = vec![Source { name: "input".into(), offset, bytes: chunk.len() as u64 }];
        offset += chunk.len() as u64;
        mapped.push(perform(Step::Map { number, sources, partitions }, &[chunk.into(), splitters.clone()]));
    }
    let reduce = |partition: u32| {
        let section = |sections: &Vec<Data>| sections[partition as usize].clone();
        let (early, late) = mapped.split_at(mapped.len() / 2);
        let merged = perform(Step::Merge, &[early.iter().map(section).collect()]);
        let runs = merged.into_iter().chain(late.iter().map(section)).collect();
        let part = perform(Step::Reduce { partition }, &[runs]).remove(0);
        part.read(0..part.len()).unwrap()
    };
    (0..partitions).map(reduce).collect()
}

/// Lines of words that often repeat or share a start, with lengths on both sides of every fixed width.
pub fn text(random: &mut Rng, lines: usize) -> String {
    let word = |random: &mut Rng| {
        let (length, varied) =
            (random.choice([1, 2, 3, 7, 12, 13, 14, 15, 16, 17, 40, 130]).unwrap(), random.usize(..5));
        (0..length)
            .map(|place| if place + varied < length { 'a' } else { random.choice(['\0', 'a', 'B', 'b']).unwrap() })
            .collect()
    };
    (0..lines).map(|_| (0..random.usize(..6)).map(|_| word(random)).collect::<Vec<String>>().join(" ") + "\n").collect()
}

/// Each word of such a text, with the offset of its line.
pub fn words(text: &str) -> impl Iterator<Item = (&str, u64)> {
    let offset = |line: &str| (line.as_ptr().addr() - text.as_ptr().addr()) as u64;
    text.lines().flat_map(move |line| line.split_whitespace().map(move |word| (word, offset(line))))
}

/// Seeds, each with a text, the lines in a chunk, and a number of partitions.
pub fn cases() -> impl Iterator<Item = (u64, String, usize, u32)> {
    let shapes = [(0, 1, 3), (1, 1, 1), (300, 1, 2), (2000, 2000, 1), (2000, 700, 5), (1000, 400, 300)];
    (0..)
        .zip(shapes)
        .map(|(seed, (lines, chunk_lines, parts))| (seed, text(&mut Rng::with_seed(seed), lines), chunk_lines, parts))
}
