//! Finds what separates a table's cells.

use super::decimals::has_decimal_comma;
use super::records::Records;
use crate::text::Text;

/// The last wins a tie: commas are common inside the cells of other tables, and the reverse is rare.
pub const CANDIDATES: [u8; 3] = [b',', b';', b'\t'];
const SAMPLE_ROWS: usize = 100;

/// What a first line of `sep=` names, and the offset at which the table starts.
pub fn declared(text: &Text) -> Option<(u8, usize)> {
    let first_line = text.content.lines().next()?;
    let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] = *first_line.trim_matches('"').as_bytes() else {
        return None;
    };
    (separator.is_ascii_punctuation() || separator == b'\t').then_some((separator, first_line.len()))
}

pub fn guess(text: &Text) -> u8 {
    let scores = CANDIDATES.into_iter().map(|separator| (separator, rows_split(text, separator)));
    let best = scores.filter(|&(_, rows)| rows > 0).max_by_key(|&(_, rows)| rows);
    match best {
        Some((b',', _)) if is_one_column_of_decimals(text) => b';',
        best => best.map_or(b',', |(separator, _)| separator),
    }
}

/// Where semicolons separate, a single column is saved with no sign of that.
fn is_one_column_of_decimals(text: &Text) -> bool {
    let mut lines = text.content.lines().take(SAMPLE_ROWS);
    lines.all(|line| !line.contains(',') || has_decimal_comma(line.trim()))
}

fn rows_split(text: &Text, separator: u8) -> usize {
    Records::new(text, 0, separator).take(SAMPLE_ROWS).flatten().filter(|record| record.len() > 1).count()
}
