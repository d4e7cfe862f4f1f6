//! Finds the row that names a table's columns.

use std::collections::HashSet;

use anyhow::Result;
use gleaner_core::bad_input;

use super::records::{Record, Records};
use crate::text::Text;

const TITLE_ROWS_MAX: usize = 10;

pub struct Header {
    pub line: u64,
    /// Empty where a column has no name. The last one has a name.
    pub names: Vec<String>,
}

impl Header {
    pub fn find(text: &Text, records: Records, notes: &mut Vec<String>) -> Result<Self> {
        let top = records.take(TITLE_ROWS_MAX + 1).collect::<Result<Vec<_>>>()?;
        let Some(first) = top.first() else {
            return Err(bad_input!("{} is empty: give a header, then one row for each task", text.name));
        };
        let row = below_title(&top).unwrap_or(first);
        if row.line != first.line {
            notes.push(text.note(row.line, "taking this line as the header, and what is above it as a title"));
        } else if top.iter().all(|row| row.filled() == 1) && only_first_stands_apart(&top) {
            let problem = "this could be a title or the header, because an empty line follows it";
            return Err(text.error(row.line, format!("{problem}: delete the title or the empty line")));
        }
        // A name that was wrapped in its cell has to be typed on one line.
        let mut names: Vec<_> = row.cells().map(|name| name.replace('\n', " ")).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let header = Self { line: row.line, names };
        header.check(text)?;
        Ok(header)
    }

    pub fn named(&self) -> impl Iterator<Item = (usize, &str)> {
        self.names.iter().map(String::as_str).enumerate().filter(|(_, name)| !name.is_empty())
    }

    fn check(&self, text: &Text) -> Result<()> {
        let is_number = |name: &str| name.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite);
        if self.named().all(|(_, name)| is_number(name)) {
            return Err(text.error(self.line, "the header is only numbers: add a first line that names the columns"));
        }
        let mut seen = HashSet::new();
        match self.named().find(|(_, name)| !seen.insert(*name)) {
            Some((_, name)) => Err(text.error(self.line, format!("two columns are named \"{name}\": rename one"))),
            None => Ok(()),
        }
    }
}

/// A title is rows of one cell, padded with separators by a spreadsheet or set off by an empty line.
/// Without either sign they may be a table of one column, which has a separator in a value.
fn below_title(top: &[Record]) -> Option<&Record> {
    let position = top.iter().position(|row| row.filled() > 1)?;
    let (last_of_title, header) = (top[..position].last()?, &top[position]);
    let is_padded = last_of_title.len() > 1 && position + 1 < top.len();
    (is_padded || header.line > last_of_title.line + 1).then_some(header)
}

fn only_first_stands_apart(top: &[Record]) -> bool {
    matches!(top, [first, second, third, ..] if second.line > first.line + 1 && third.line == second.line + 1)
}
