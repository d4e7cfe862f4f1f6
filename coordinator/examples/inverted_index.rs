//! Lists where each word occurs, as `word<TAB>file:offset file:offset ...`, with the byte offsets of its lines.
//!
//! `cargo run --release --example inverted_index -- INPUT... OUTPUT`

use anyhow::{Context, Result};
use gleaner::{Emitter, Line, MapReduce, Output, Values};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct InvertedIndex;

impl MapReduce for InvertedIndex {
    type Value = (String, u64);

    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()> {
        let text = String::from_utf8_lossy(line.bytes).to_lowercase();
        let mut words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        words.sort_unstable();
        words.dedup();
        words.into_iter().try_for_each(|word| out.emit(word, (line.file.into(), line.offset)))
    }

    // The places come in the input's order.
    fn reduce(&self, word: &[u8], places: &mut Values<Self>, out: &mut Output) -> Result<()> {
        write!(out, "{}", str::from_utf8(word)?)?;
        for (number, (file, offset)) in places.enumerate() {
            write!(out, "{}{file}:{offset}", if number == 0 { '\t' } else { ' ' })?;
        }
        writeln!(out)
    }
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let (output, inputs) = paths.split_last().context("usage: inverted_index INPUT... OUTPUT")?;
    gleaner::map_reduce(InvertedIndex, inputs, output)?;
    Ok(())
}
