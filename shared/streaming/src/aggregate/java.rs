//! Numbers and strings as Java reads, writes and orders them.

use std::cmp::Ordering;

pub fn parse_long(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.parse().ok()
}

pub fn parse_double(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok()?.trim();
    let is_word = matches!(text.trim_start_matches(['+', '-']), "NaN" | "Infinity");
    let digits = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    // Rust would also take `inf` and `nan`.
    digits.parse().ok().filter(|_| is_word || digits.contains(|letter: char| letter.is_ascii_digit()))
}

pub fn show_double(number: f64) -> String {
    if number.is_infinite() {
        return if number < 0.0 { "-Infinity" } else { "Infinity" }.into();
    }
    if number == 0.0 || number.is_nan() || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let text = format!("{number:E}");
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}

/// By UTF-16 code unit.
pub fn compare(left: &[u8], right: &[u8]) -> Ordering {
    String::from_utf8_lossy(left).encode_utf16().cmp(String::from_utf8_lossy(right).encode_utf16())
}
