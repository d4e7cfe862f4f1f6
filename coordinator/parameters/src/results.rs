//! Writes `results.csv`. The last task may add a column, so the rows wait in a file until the header is known.

mod answer;
mod cell;
mod reading;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Seek, Write};
use std::iter;
use std::path::Path;

use anyhow::{Context, Result};
use csv::{ByteRecord, ReaderBuilder, Writer, WriterBuilder};
use gleaner_core::say;

use self::cell::{spell, spell_text};
pub use self::reading::Results;
use crate::dialect::Dialect;

const OUTCOME_COLUMNS: [&str; 5] = ["state", "exit_status", "seconds", "worker", "cause"];
/// A program that puts data in its keys would otherwise add a column with every task.
const COLLECTED_COLUMNS_MAX: usize = 1000;
const KEY_BYTES_MAX: usize = 1000;
const BATCH_BYTES: usize = 64 << 10;

pub struct ResultRow<'a> {
    pub id: u64,
    pub parameters: &'a [String],
    pub state: &'a str,
    pub exit_status: Option<i32>,
    pub seconds: Option<f64>,
    pub worker: &'a str,
    pub cause: &'a str,
    /// Given with `--collect`; at most the last 1 MiB.
    pub stdout: Option<&'a [u8]>,
}

pub struct ResultsTable {
    parameter_columns: Vec<String>,
    dialect: Dialect,
    /// Each collected key, with its place in the order of first appearance.
    keys: HashMap<String, usize>,
    has_dropped_keys: bool,
    spool: Writer<File>,
}

impl ResultsTable {
    pub fn new(columns: &[String], dialect: Dialect, scratch_folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(scratch_folder)
            .with_context(|| format!("cannot make a temporary file in {}", scratch_folder.display()))?;
        let spool = WriterBuilder::new().flexible(true).from_writer(file);
        Ok(Self { parameter_columns: columns.to_vec(), dialect, keys: HashMap::new(), has_dropped_keys: false, spool })
    }

    /// False if `stdout` was given and holds no JSON object. The row is added either way.
    pub fn add(&mut self, row: &ResultRow) -> Result<bool> {
        let answer = row.stdout.map_or(Some(Vec::new()), answer::find);
        let is_answered = answer.is_some();
        let collected = self.arrange(answer.unwrap_or_default());
        let id = row.id.to_string();
        let exit_status = row.exit_status.map(|status| status.to_string()).unwrap_or_default();
        let seconds = row.seconds.map(|seconds| format!("{seconds:.3}")).unwrap_or_default();
        let parameters = row.parameters.iter().map(String::as_str).chain(iter::repeat(""));
        let cells = iter::once(id.as_str())
            .chain(parameters.take(self.parameter_columns.len()))
            .chain([row.state, &exit_status, &seconds])
            .map(|cell| spell(cell, self.dialect))
            .chain([row.worker, row.cause].map(|cell| spell_text(cell, self.dialect)))
            .chain(collected);
        self.spool.write_record(cells).context("cannot keep a row of results.csv")?;
        Ok(is_answered)
    }

    pub fn write(self, out: &mut dyn Write) -> Result<()> {
        let header = self.header();
        let mut spool = self.spool.into_inner().context("cannot keep the rows of results.csv")?;
        spool.rewind()?;
        let mut rows = ReaderBuilder::new().has_headers(false).flexible(true).from_reader(spool);
        let start = |text: Vec<u8>| WriterBuilder::new().delimiter(self.dialect.separator).from_writer(text);
        let mut emit = |batch: Writer<Vec<u8>>| anyhow::Ok(out.write_all(&self.dialect.encode(batch.into_inner()?))?);
        let (mut batch, mut row) = (start(self.dialect.preamble().into()), ByteRecord::new());
        batch.write_record(&header)?;
        while rows.read_byte_record(&mut row)? {
            batch.write_record(row.iter().chain(iter::repeat(&[][..])).take(header.len()))?;
            if batch.get_ref().len() >= BATCH_BYTES {
                emit(std::mem::replace(&mut batch, start(Vec::new())))?;
            }
        }
        emit(batch)?;
        out.flush()?;
        if self.has_dropped_keys {
            say!(
                "results.csv leaves out some keys: it takes the first {COLLECTED_COLUMNS_MAX}, \
                 of up to {KEY_BYTES_MAX} bytes each"
            );
        }
        Ok(())
    }

    /// Recognises a file that [`Self::write`] made, by its header.
    pub fn is_results_file(path: &Path) -> bool {
        reading::is_results_file(path)
    }

    /// Spells each value in its key's column.
    fn arrange(&mut self, answer: Vec<(String, String)>) -> Vec<String> {
        let mut cells = Vec::new();
        for (key, value) in answer {
            let next = self.keys.len();
            if key.len() > KEY_BYTES_MAX || (next == COLLECTED_COLUMNS_MAX && !self.keys.contains_key(&key)) {
                self.has_dropped_keys = true;
                continue;
            }
            let place = *self.keys.entry(key).or_insert(next);
            cells.resize(cells.len().max(place + 1), String::new());
            cells[place] = answer::cell(&value, self.dialect);
        }
        cells
    }

    fn header(&self) -> Vec<String> {
        let mut keys: Vec<_> = self.keys.iter().collect();
        keys.sort_by_key(|&(_, place)| place);
        let mut names =
            distinct(self.parameter_columns.iter().chain(keys.into_iter().map(|(key, _)| key)), self.dialect);
        let collected = names.split_off(self.parameter_columns.len());
        iter::once("id".into()).chain(names).chain(OUTCOME_COLUMNS.map(str::to_owned)).chain(collected).collect()
    }
}

/// The fixed columns keep their names; any other that clashes gets `_2`, `_3` and so on.
fn distinct<'a>(wanted: impl Iterator<Item = &'a String>, dialect: Dialect) -> Vec<String> {
    let mut taken: HashSet<_> = OUTCOME_COLUMNS.into_iter().chain(["id"]).map(str::to_owned).collect();
    let free_name = |wanted: &String| {
        let names = iter::once(wanted.clone()).chain((2..).map(|copy| format!("{wanted}_{copy}")));
        names
            .map(|name| spell_text(&name, dialect))
            .find(|name| taken.insert(name.clone()))
            .expect("the names never end")
    };
    wanted.map(free_name).collect()
}
