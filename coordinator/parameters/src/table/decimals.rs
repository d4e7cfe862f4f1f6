//! Decimal commas. C's `atof` reads `0,5` as 0 without complaint, so none may reach a program unannounced.

use anyhow::Result;

use crate::cells::Cells;
use crate::text::Text;

/// Marks that group thousands where the comma is the decimal mark.
const GROUP_MARKS: [char; 5] = ['.', ' ', '\u{a0}', '\u{202f}', '\''];

/// Makes the cells what programs get, and returns whether the table's decimal mark is the comma.
pub fn tidy(
    text: &Text,
    separator: u8,
    cells: &mut Cells,
    line_of: impl Fn(usize) -> u64,
    notes: &mut Vec<String>,
) -> Result<bool> {
    let rewritten = if separator == b',' { None } else { rewrite(text, separator, cells, &line_of)? };
    let has_commas = rewritten.is_some() || suggests_commas(separator, cells);
    if let Some((rewritten, note)) = rewritten {
        *cells = rewritten;
        notes.push(note);
    }
    notes.extend(note_formatted(text, cells, line_of));
    Ok(has_commas)
}

/// Spreadsheets separate with semicolons where the comma is taken, though in Switzerland they have points too.
fn suggests_commas(separator: u8, cells: &Cells) -> bool {
    let proves_points = |cell: &str| cell.contains('.') && cell.parse::<f64>().is_ok() && !is_grouped(cell, '.');
    separator == b';' && !cells.iter().any(proves_points)
}

pub fn has_decimal_comma(cell: &str) -> bool {
    with_point(cell).is_some()
}

/// Writes decimal commas as points, with a note that says so. `None` if there are none.
fn rewrite(
    text: &Text,
    separator: u8,
    cells: &Cells,
    line_of: impl Fn(usize) -> u64,
) -> Result<Option<(Cells, String)>> {
    let numbered = || cells.iter().enumerate();
    let proof =
        numbered().find_map(|(at, cell)| Some((at, cell, with_point(cell).filter(|_| !is_grouped(cell, ','))?)));
    // Only the mark that is known to be the decimal one may look like one between thousands.
    let doubtful_marks: &[char] = match proof {
        Some(_) => &['.'],
        None if suggests_commas(separator, cells) => &['.', ','],
        None => &[','],
    };
    let is_doubtful =
        |cell: &str| doubtful_marks.iter().any(|&mark| cell.matches(mark).count() == 1 && is_grouped(cell, mark));
    if let Some((at, cell)) = numbered().find(|(_, cell)| is_doubtful(cell)) {
        let (whole, decimal) = (cell.replace(doubtful_marks, ""), cell.replace(',', "."));
        return Err(
            text.error(line_of(at), format!("{cell} could be {whole} or {decimal}: write {whole} or {decimal}0"))
        );
    }
    let Some((at, before, after)) = proof else { return Ok(None) };
    let mut rewritten = Cells::default();
    cells.iter().for_each(|cell| rewritten.push(with_point(cell).as_deref().unwrap_or(cell)));
    let remark = format!("passing {before} as {after}, and likewise every number with a decimal comma");
    Ok(Some((rewritten, text.note(line_of(at), remark))))
}

/// Points out a number that is formatted for people. It stays as it is, since a quoted `"1,2"` may well be a list.
fn note_formatted(text: &Text, cells: &Cells, line_of: impl Fn(usize) -> u64) -> Option<String> {
    const DECORATIONS: [char; 4] = [',', '\u{a0}', '\u{202f}', '−'];
    let is_formatted = |cell: &str| {
        // An accountant's negative. With no decimals it is more likely a label.
        let negated = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).or(cell.strip_suffix('-'));
        let negated = negated.filter(|number| number.contains('.'));
        let is_full_width = |c| ('０'..='９').contains(&c) || c == '．';
        // With one point it is a decimal, and with several it may be an address or a version.
        let has_thousands = GROUP_MARKS.into_iter().any(|mark| is_grouped(cell, mark)) && cell.parse::<f64>().is_err();
        let is_decorated = negated.is_some() || cell.contains(DECORATIONS) || cell.contains(is_full_width);
        let bare = || unsigned(negated.unwrap_or(cell)).replace(DECORATIONS, "").replace('.', "");
        has_thousands || (is_decorated && is_digits(&bare().replace(is_full_width, "0")))
    };
    let (at, cell) = cells.iter().enumerate().find(|(_, cell)| is_formatted(cell))?;
    Some(
        text.note(line_of(at), format!("passing {cell} as it is; if it is one number, write it plainly, like -1234.5")),
    )
}

/// `-1.234,5E-3` gives `-1234.5E-3`.
fn with_point(cell: &str) -> Option<String> {
    let (whole, fraction) = cell.split_once(',')?;
    let is_whole = is_digits(unsigned(whole)) || GROUP_MARKS.into_iter().any(|mark| is_grouped(whole, mark));
    let bare = fraction.strip_suffix('%').map_or(fraction, str::trim_end);
    let (digits, exponent) = bare.split_once(['e', 'E']).unwrap_or((bare, "0"));
    (is_whole && is_digits(digits) && is_digits(unsigned(exponent)))
        .then(|| format!("{}.{fraction}", whole.replace(GROUP_MARKS, "")))
}

/// Whether `number` reads as a whole number with `mark` between its thousands.
fn is_grouped(number: &str, mark: char) -> bool {
    unsigned(number).split_once(mark).is_some_and(|(first, rest)| {
        is_digits(first)
            && first.len() <= 3
            && !first.starts_with('0')
            && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
    })
}

fn unsigned(number: &str) -> &str {
    number.strip_prefix(['-', '+']).unwrap_or(number)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
