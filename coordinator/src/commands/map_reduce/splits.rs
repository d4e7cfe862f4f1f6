//! Cutting a Streaming job's inputs into what each mapper gets.

use crate::budget::Budget;
use crate::files::{InputFiles, read_files, read_raw};
use anyhow::Result;
use gleaner_core::units::{GIB, MIB};
use gleaner_core::{Codec, Data, bad_input};
use gleaner_kernels::Format;
use gleaner_mapreduce::Source;
use gleaner_steps::cut_lines;
use gleaner_streaming::Invocation;
use std::io::BufRead;
use std::path::{Path, PathBuf};

/// Hadoop's block. Below the least, starting another mapper costs more than it gains.
const SPLIT_BYTES_MAX: u64 = 128 * MIB;
const SPLIT_BYTES_MIN: u64 = 8 * MIB;
/// Hadoop gives a gzip file to one mapper, and scripts rely on that. A worker's disk sets the limit.
const UNSPLIT_BYTES_MAX: u64 = GIB;
const MAPS_MAX: usize = 1_000_000;

/// A file that one mapper gets whole stays compressed until then, so that all workers share that work.
pub fn read_inputs(
    invocation: &Invocation,
    paths: Vec<PathBuf>,
    budget: &Budget,
    files: &mut InputFiles,
) -> Result<Vec<(PathBuf, Data, Codec)>> {
    let is_whole = |path: &PathBuf| {
        let is_small = path.metadata().is_ok_and(|metadata| (1..=SPLIT_BYTES_MAX).contains(&metadata.len()));
        is_small && !is_splittable(path) && invocation.lines_per_map.is_none()
    };
    let are_whole: Vec<bool> = paths.iter().map(is_whole).collect();
    let others = paths.iter().zip(&are_whole).filter(|(_, is_whole)| !**is_whole).map(|(path, _)| path.clone());
    let mut others = read_files(others.collect(), Format::Lines, budget, files)?.into_iter();
    let read = |(path, is_whole): (PathBuf, bool)| match is_whole {
        true => Ok((path.clone(), read_raw(&path, &budget.pager, files)?, Codec::of(&path))),
        false => Ok((path, others.next().unwrap_or_default().1, Codec::Plain)),
    };
    paths.into_iter().zip(are_whole).map(read).collect()
}

fn is_splittable(path: &Path) -> bool {
    matches!(Codec::of(path), Codec::Plain | Codec::Bzip2)
}

/// A mapper's input never spans two files.
pub fn splits(
    invocation: &Invocation,
    files: Vec<(PathBuf, Data, Codec)>,
    cores: u64,
) -> Result<Vec<(Data, Vec<Source>, Codec)>> {
    let total: u64 = files.iter().map(|(_, data, _)| data.len()).sum();
    let by_size = match invocation.maps_hint {
        Some(maps) => total.div_ceil(maps.max(1).into()).min(SPLIT_BYTES_MAX),
        None => total.div_ceil(cores).clamp(SPLIT_BYTES_MIN, SPLIT_BYTES_MAX),
    };
    let mut splits = Vec::new();
    for (path, data, codec) in files {
        let split_bytes =
            if is_splittable(&path) { invocation.split_bytes.unwrap_or(by_size) } else { UNSPLIT_BYTES_MAX };
        let pieces = match invocation.lines_per_map {
            Some(lines) => cut_every(lines, &data)?,
            None if data.is_empty() || codec != Codec::Plain => vec![data],
            None => cut_lines(data, split_bytes.max(total / MAPS_MAX as u64))?,
        };
        let (name, mut offset) = (format!("file:{}", std::path::absolute(&path)?.display()), 0);
        for piece in pieces {
            let source = Source { name: name.clone(), offset, bytes: piece.len() };
            offset += source.bytes;
            splits.push((piece, vec![source], codec));
        }
        if splits.len() > MAPS_MAX {
            return Err(bad_input!("a job has at most {MAPS_MAX} mappers; give each more lines, or join small files"));
        }
    }
    Ok(splits)
}

fn cut_every(lines: u64, text: &Data) -> Result<Vec<Data>> {
    let (mut reader, mut lengths) = (text.clone().into_reader(), Vec::new());
    while lengths.len() <= MAPS_MAX {
        let line_lengths = (0..lines).map(|_| reader.skip_until(b'\n')).take_while(|length| !matches!(length, Ok(0)));
        match line_lengths.sum::<std::io::Result<usize>>()? {
            0 => break,
            bytes => lengths.push(bytes as u64),
        }
    }
    Ok(text.split(&lengths))
}
