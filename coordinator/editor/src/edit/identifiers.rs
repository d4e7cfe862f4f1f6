//! Finds the variables in the text of an expression, which CEL's tree has no offsets for.

use std::ops::Range;

/// Where `name` stands as a variable, and not as a field, as a function or within a string.
pub fn uses(expression: &str, name: &str) -> Vec<Range<usize>> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut uses, mut at, mut previous) = (Vec::new(), 0, "");
    while let Some(first) = expression[at..].chars().next() {
        let rest = &expression[at..];
        let length = match first {
            '"' | '\'' => string_length(rest, previous.len() <= 2 && previous.contains(['r', 'R'])),
            _ if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        if token == name && previous != "." && !after.trim_start().starts_with('(') && !after.starts_with(['"', '\'']) {
            uses.push(at..at + length);
        }
        if !first.is_whitespace() || previous != "." {
            previous = token;
        }
        at += length;
    }
    uses
}

fn string_length(text: &str, is_raw: bool) -> usize {
    let quotes = if text.starts_with("'''") || text.starts_with("\"\"\"") { &text[..3] } else { &text[..1] };
    let mut letters = text.char_indices().skip(quotes.len());
    while let Some((at, letter)) = letters.next() {
        if text[at..].starts_with(quotes) {
            return at + quotes.len();
        }
        if letter == '\\' && !is_raw {
            letters.next();
        }
    }
    text.len()
}
