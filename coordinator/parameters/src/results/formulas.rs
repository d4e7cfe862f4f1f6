//! Keeps a spreadsheet from running a cell as a formula.

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// A spreadsheet that expects semicolons or tabs overlooks our quotes, and starts a new cell after these.
const CELL_BREAKS: [char; 4] = [';', '\t', '\n', '\r'];

/// Puts an apostrophe wherever a formula could start. Plain numbers stay as they are.
pub fn defuse(cell: &str) -> String {
    if cell.parse::<f64>().is_ok() && cell.ends_with(|c: char| c.is_ascii_digit() || c == '.') {
        return cell.to_owned();
    }
    let mut safe = String::with_capacity(cell.len());
    for part in cell.split_inclusive(CELL_BREAKS) {
        if part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS) {
            safe.push('\'');
        }
        // Spreadsheets drop a NUL, which could uncover a formula behind it.
        safe.extend(part.chars().map(|c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c }));
    }
    safe
}
