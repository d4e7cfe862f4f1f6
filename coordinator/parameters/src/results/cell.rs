//! Spells a cell so that a spreadsheet reads a number as one, and runs nothing as a formula.

use crate::dialect::Dialect;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A spreadsheet that expects another separator overlooks our quotes, and starts a new cell after these.
const CELL_BREAKS: [char; 4] = [';', '\t', '\n', '\r'];

pub fn spell(cell: &str, dialect: Dialect) -> String {
    match is_number(cell.strip_suffix('%').unwrap_or(cell)) {
        true if dialect.has_decimal_commas => cell.replace('.', ","),
        true => cell.to_owned(),
        false => defuse(cell, dialect.separator),
    }
}

/// For names and strings, in which `3.10` is no number.
pub fn spell_text(cell: &str, dialect: Dialect) -> String {
    spell(cell, Dialect { has_decimal_commas: false, ..dialect })
}

/// Puts an apostrophe wherever a formula could start.
fn defuse(cell: &str, separator: u8) -> String {
    let mut safe = String::with_capacity(cell.len());
    for part in cell.split_inclusive(|c| CELL_BREAKS.contains(&c) || (c == ',' && separator != b',')) {
        let is_listed_number =
            safe.ends_with(',') && part.split_once([',', ']', '}']).is_some_and(|(item, _)| is_number(item.trim()));
        if part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS)
            && !is_listed_number
        {
            safe.push('\'');
        }
        // Spreadsheets drop a NUL, which could uncover a formula behind it.
        safe.extend(part.chars().map(|c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c }));
    }
    safe
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok() && text.ends_with(|c: char| c.is_ascii_digit() || c == '.')
}
