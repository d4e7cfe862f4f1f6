//! The rows of a sweep: one for each task.

use std::path::Path;

use anyhow::Result;
use gleaner_core::{bad_input, say};
use serde::{Deserialize, Serialize};

use crate::cells::Cells;
use crate::dialect::Dialect;
use crate::range::Range;
use crate::results::Results;
use crate::table::{self, Table};
use crate::text::Text;

/// Comes off the network, so no method trusts its fields to agree with each other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameters(Rows);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Rows {
    Single,
    Array(Range),
    Listed { columns: Vec<String>, cells: Cells },
    Table { columns: Vec<String>, cells: Cells, dialect: Dialect },
}

impl Parameters {
    /// One row with no columns.
    pub fn single() -> Self {
        Self(Rows::Single)
    }

    /// The column `index`, from `1-100`, `0-100:5` or `7`.
    pub fn array(spec: &str) -> Result<Self> {
        Ok(Self(Rows::Array(Range::parse(spec)?)))
    }

    /// The column `line`, without empty lines or spaces at the end of a line. `-` is standard input.
    pub fn lines(path: &Path) -> Result<Self> {
        let text = Text::read(path)?;
        let cells: Cells = text.content.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        if cells.len() == 0 {
            return Err(bad_input!("{} is empty: give one line for each task", text.name));
        }
        Ok(Self(Rows::Listed { columns: vec!["line".to_owned()], cells }))
    }

    /// A header and its rows. Says on standard error if it skips a title or rewrites decimal commas.
    pub fn table(path: &Path) -> Result<Self> {
        Self::parse_table(&Text::read(path)?)
    }

    /// For a retry: a whole table, or this sweep's own `results.csv` with some cells changed.
    pub fn mended(&self, path: &Path) -> Result<Self> {
        let text = Text::read(path)?;
        match (&self.0, Results::recognise(&text)) {
            (Rows::Table { columns, cells, dialect }, Some(results)) if results.has_columns(columns, *dialect) => {
                let mut notes = Vec::new();
                let cells = results.mend(cells, *dialect, &mut notes)?;
                notes.iter().for_each(|note| say!("{note}"));
                Ok(Self(Rows::Table { columns: columns.clone(), cells, dialect: *dialect }))
            }
            _ => Self::parse_table(&text),
        }
    }

    /// Whether the file is a `results.csv` with this sweep's columns, and other values in them.
    pub fn is_edited_in(&self, path: &Path) -> bool {
        let (Rows::Table { columns, cells, dialect }, true) = (&self.0, path.is_file()) else { return false };
        let Ok(text) = Text::read(path) else { return false };
        let results = Results::recognise(&text).filter(|results| results.has_columns(columns, *dialect));
        results
            .is_some_and(|it| !it.mend(cells, *dialect, &mut Vec::new()).is_ok_and(|new| new.iter().eq(cells.iter())))
    }

    /// Takes these rows, which are in rising order, from a table of the same shape.
    pub fn restore(&mut self, rows: &[u64], old: &Self) {
        let source = |row: u64| if rows.binary_search(&row).is_ok() { old.row(row) } else { self.row(row) };
        let restored = (0..self.len()).flat_map(source).collect();
        if let Rows::Table { cells, .. } = &mut self.0 {
            *cells = restored;
        }
    }

    fn parse_table(text: &Text) -> Result<Self> {
        let Table { columns, cells, dialect, notes } = table::parse(text)?;
        notes.iter().for_each(|note| say!("{note}"));
        Ok(Self(Rows::Table { columns, cells, dialect }))
    }

    pub fn values(column: &str, values: impl IntoIterator<Item = String>) -> Self {
        Self(Rows::Listed { columns: vec![column.to_owned()], cells: values.into_iter().collect() })
    }

    pub fn len(&self) -> u64 {
        match &self.0 {
            Rows::Single => 1,
            Rows::Array(range) => range.len(),
            Rows::Listed { columns, cells } | Rows::Table { columns, cells, .. } => {
                cells.len().checked_div(columns.len()).unwrap_or(0) as u64
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn columns(&self) -> Vec<String> {
        match &self.0 {
            Rows::Single => Vec::new(),
            Rows::Array(_) => vec!["index".to_owned()],
            Rows::Listed { columns, .. } | Rows::Table { columns, .. } => columns.clone(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        if let Rows::Table { dialect, .. } = self.0 { dialect } else { Dialect::default() }
    }

    /// No value is longer.
    pub fn value_bytes_max(&self) -> u64 {
        match &self.0 {
            Rows::Single => 0,
            Rows::Array(_) => u64::MAX.ilog10() as u64 + 1,
            Rows::Listed { cells, .. } | Rows::Table { cells, .. } => {
                cells.iter().map(str::len).max().unwrap_or(0) as u64
            }
        }
    }

    /// One value for each column, counting rows from 0. Past the last row the values are empty.
    pub fn row(&self, index: u64) -> Vec<String> {
        if index >= self.len() {
            return vec![String::new(); self.columns().len()];
        }
        match &self.0 {
            Rows::Single => Vec::new(),
            Rows::Array(range) => vec![range.nth(index).to_string()],
            Rows::Listed { columns, cells } | Rows::Table { columns, cells, .. } => {
                cells.row(index as usize, columns.len())
            }
        }
    }
}
