//! Counts words, with a combiner: `cargo run --release --example word_count -- INPUT... OUTPUT`.

use anyhow::{Context, Result};
use gleaner::{Combine, Emitter, Line, MapReduce, Output, Values};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct WordCount;

impl MapReduce for WordCount {
    type Value = u64;

    const COMBINE: Option<Combine<Self>> = Some(|_, total, count| *total += count);

    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()> {
        line.bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).try_for_each(|word| out.emit(word, 1))
    }

    fn reduce(&self, word: &[u8], counts: &mut Values<Self>, out: &mut Output) -> Result<()> {
        out.line(&[word, counts.sum::<u64>().to_string().as_bytes()])
    }
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let (output, inputs) = paths.split_last().context("usage: word_count INPUT... OUTPUT")?;
    gleaner::map_reduce(WordCount, inputs, output)?;
    Ok(())
}
