//! Joins two tab-separated tables on their first columns. Only the left rows of one key are held in memory.
//!
//! `cargo run --release --example join -- LEFT RIGHT OUTPUT`

use anyhow::{Context, Result, bail};
use gleaner::{Emitter, Line, MapReduce, Output, Values};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Join {
    left_file: String,
}

#[derive(Serialize, Deserialize)]
enum Row {
    Left(String),
    Right(String),
}

impl MapReduce for Join {
    type Value = Row;

    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()> {
        let (key, rest) = line.text()?.split_once('\t').context("the row has only one column")?;
        out.emit(key, if line.file == self.left_file { Row::Left(rest.into()) } else { Row::Right(rest.into()) })
    }

    // Rows come in the input's order, so all the left ones are first.
    fn reduce(&self, key: &[u8], rows: &mut Values<Self>, out: &mut Output) -> Result<()> {
        let mut lefts = Vec::new();
        for row in rows {
            match row {
                Row::Left(left) => lefts.push(left),
                Row::Right(_) if lefts.is_empty() => out.count("join", "unmatched right rows", 1),
                Row::Right(right) => {
                    lefts.iter().try_for_each(|left| out.line(&[key, left.as_bytes(), right.as_bytes()]))?;
                }
            }
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let [left, right, output] = &paths[..] else { bail!("usage: join LEFT RIGHT OUTPUT") };
    gleaner::map_reduce(Join { left_file: left.clone() }, &[left, right], output)?;
    Ok(())
}
