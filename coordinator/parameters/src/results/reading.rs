//! Reads a `results.csv` again, as it was written or as a spreadsheet has since saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;

use super::cell::spell;
use super::{OUTCOME_COLUMNS, distinct};
use crate::cells::Cells;
use crate::dialect::Dialect;
use crate::table::{Record, Records, decimals, separator};
use crate::text::Text;

const HEADER_BYTES_MAX: u64 = 4 << 20;

/// The rows below the header.
pub struct Results<'a> {
    text: &'a Text,
    rows: Records<'a>,
    separator: u8,
    parameter_columns: Vec<String>,
}

pub fn is_results_file(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = |file: File| DecodeReaderBytes::new(file.take(HEADER_BYTES_MAX)).read_to_end(&mut head);
    // Opening a named pipe would wait for ever.
    path.is_file()
        && File::open(path).and_then(read).is_ok()
        && Text::decode(String::new(), String::from_utf8_lossy(&head).as_bytes())
            .is_ok_and(|text| Results::recognise(&text).is_some())
}

impl<'a> Results<'a> {
    pub fn recognise(text: &'a Text) -> Option<Self> {
        let mut candidates = separator::declared(text).into_iter().chain(separator::CANDIDATES.map(|it| (it, 0)));
        candidates.find_map(|(separator, start)| {
            let mut rows = Records::new(text, start, separator);
            let header = rows.next()?.ok().filter(|header| header.cell(0) == "id")?;
            let names: Vec<_> = header.cells().skip(1).collect();
            let width = names.windows(OUTCOME_COLUMNS.len()).position(|run| run == OUTCOME_COLUMNS)?;
            let parameter_columns = names[..width].iter().map(|name| name.to_string()).collect();
            Some(Self { text, rows, separator, parameter_columns })
        })
    }

    pub fn has_columns(&self, columns: &[String], dialect: Dialect) -> bool {
        !columns.is_empty() && self.parameter_columns == distinct(columns.iter(), dialect)
    }

    /// The job's cells, with those that someone has changed here. Rows go by their ids, so they may be sorted or left out.
    pub fn mend(self, old: &Cells, dialect: Dialect, notes: &mut Vec<String>) -> Result<Cells> {
        let (text, width) = (self.text, self.parameter_columns.len());
        let mut cells: Vec<&str> = old.iter().collect();
        let (mut is_seen, mut changed, mut places) = (vec![false; cells.len() / width], Cells::default(), Vec::new());
        for row in self.rows {
            let row = row?;
            let first = width * claim_row(text, &row, width, &mut is_seen)?;
            for (at, cell) in (first..first + width).zip(row.cells().skip(1)) {
                if cell != cells[at] && cell != spell(cells[at], dialect) {
                    changed.push(cell);
                    places.push((at, row.line));
                }
            }
        }
        decimals::tidy(text, self.separator, &mut changed, |cell| places[cell].1, notes)?;
        places.iter().zip(changed.iter()).for_each(|((at, _), cell)| cells[*at] = cell);
        Ok(cells.into_iter().collect())
    }
}

/// Counts from 0.
fn claim_row(text: &Text, row: &Record, width: usize, is_seen: &mut [bool]) -> Result<usize> {
    let index = row.cell(0).parse::<usize>().ok().and_then(|id| id.checked_sub(1)).filter(|it| *it < is_seen.len());
    let Some(index) = index.filter(|index| !std::mem::replace(&mut is_seen[*index], true)) else {
        return Err(text.error(row.line, "the id is repeated, or is no task of the job: put it back"));
    };
    // A separator in a value, or a cell too few, would shift the others.
    match row.cell(width + 1) {
        "finished" | "failed" | "cancelled" | "pending" => Ok(index),
        _ => Err(text.error(row.line, "the state has changed or shifted: put it back, and quote any separator")),
    }
}
