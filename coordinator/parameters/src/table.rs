//! Reads a table as a spreadsheet or a person saved it.

pub mod decimals;
mod header;
mod records;
pub mod separator;

use anyhow::Result;
use gleaner_core::bad_input;

use self::header::Header;
pub use self::records::{Record, Records};
use crate::cells::Cells;
use crate::dialect::Dialect;
use crate::text::Text;

const TOTAL_LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

pub struct Table {
    pub columns: Vec<String>,
    pub cells: Cells,
    pub dialect: Dialect,
    /// Whatever was not taken literally, for the user to see.
    pub notes: Vec<String>,
}

pub fn parse(text: &Text) -> Result<Table> {
    let declared = separator::declared(text);
    let (separator, start) = declared.unwrap_or_else(|| (separator::guess(text), 0));
    let mut notes = Vec::new();
    let header = Header::find(text, Records::new(text, start, separator), &mut notes)?;
    let mut cells = Cells::default();
    let mut lines = Vec::new();
    for record in Records::new(text, start, separator) {
        let record = record?;
        if record.line > header.line {
            check_row(text, &header, &record)?;
            header.named().for_each(|(position, _)| cells.push(record.cell(position)));
            lines.push(record.line);
        }
    }
    if lines.is_empty() {
        return Err(bad_input!("{} has a header and no rows: add one row for each task", text.name));
    }
    let columns: Vec<_> = header.named().map(|(_, name)| name.to_owned()).collect();
    let line_of = |cell: usize| lines[cell / columns.len()];
    let has_decimal_commas = decimals::tidy(text, separator, &mut cells, line_of, &mut notes)?;
    let dialect =
        Dialect { encoding: text.encoding, separator, declares_separator: declared.is_some(), has_decimal_commas };
    if starts_with_units(&cells, columns.len()) {
        notes.push(text.note(lines[0], "this row becomes a task too; delete it if it only holds units"));
    }
    let last_row = cells.row(lines.len() - 1, columns.len());
    if TOTAL_LABELS.iter().any(|label| last_row[0].trim_end_matches(':').eq_ignore_ascii_case(label)) {
        notes.push(text.note(lines[lines.len() - 1], "this row becomes a task too; delete it if it only holds totals"));
    }
    Ok(Table { columns, cells, dialect, notes })
}

/// Whether the first row has words above each column of numbers.
fn starts_with_units(cells: &Cells, width: usize) -> bool {
    let is_number = |cell: &str| cell.parse::<f64>().is_ok();
    let mut are_numbers = vec![cells.len() >= 3 * width; width];
    cells.iter().enumerate().skip(width).for_each(|(at, cell)| are_numbers[at % width] &= is_number(cell));
    let above: Vec<_> = cells.iter().zip(are_numbers).filter_map(|(cell, is_above)| is_above.then_some(cell)).collect();
    above.iter().any(|cell| !cell.is_empty()) && !above.into_iter().any(is_number)
}

fn check_row(text: &Text, header: &Header, row: &Record) -> Result<()> {
    let width = header.names.len();
    if row.len() < width || row.cells().skip(width).any(|cell| !cell.is_empty()) {
        let remedy = if row.len() < width {
            "add the missing cells, or delete the line if it is no task"
        } else {
            "delete any title above the header, put quotes round a value that holds a separator, \
             and write decimals with a point"
        };
        let counts = format!("the row has {} but the header on line {} has {width}", cell_count(row), header.line);
        return Err(text.error(row.line, format!("{counts}: {remedy}")));
    }
    let mut pairs = header.names.iter().zip(row.cells());
    if let Some(position) = pairs.position(|(name, cell)| name.is_empty() && !cell.is_empty()) {
        let problem = format!("column {} holds values but has no name", position + 1);
        return Err(text.error(header.line, format!("{problem}: name it, and delete any title above the header")));
    }
    if width > 1 && header.named().all(|(position, name)| row.cell(position) == name) {
        return Err(text.error(row.line, "the header is repeated: delete this line"));
    }
    Ok(())
}

fn cell_count(row: &Record) -> String {
    if row.len() == 1 { "1 cell".to_owned() } else { format!("{} cells", row.len()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_may_surprise_is_noted() {
        let notes =
            |content: &str| parse(&Text::decode("t.csv".into(), content.as_bytes()).unwrap()).unwrap().notes.join("\n");
        assert_eq!(notes("a;b\nx, y;-1.5"), "");
        assert_eq!(notes("a,b,c\n(1),auto,1\n2-,1,2\nz,2,3"), "");
        for (content, note) in [
            ("a;b\nx;0,5", "line 2: passing 0,5 as 0.5"),
            ("a,b\nx,\"0,5\"", "line 2: passing 0,5 as it is"),
            ("a;b\nx;1,234.5", "line 2: passing 1,234.5 as it is"),
            ("a;b\nx;1\u{a0}200", "as it is"),
            ("a;b\nx;1.000.000", "passing 1.000.000 as it is"),
            ("a;b\nx;1'000", "passing 1'000 as it is"),
            ("a,b\nx,-12 000", "passing -12 000 as it is"),
            ("a;b\nx;(4.25)", "passing (4.25) as it is"),
            ("a;b\nx;4.25-", "passing 4.25- as it is"),
            ("a;b\nx;２０．５", "as it is"),
            ("a,b\n,kg\nx,1\ny,2", "line 2: this row becomes a task"),
            ("Runs,\na,b\nx,1", "line 2: taking this line as the header"),
            ("a,b\nx,1\nTotal,1", "line 3: this row becomes a task"),
        ] {
            assert!(notes(content).contains(note), "{content:?}");
        }
    }
}
