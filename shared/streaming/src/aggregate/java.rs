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
    let is_plain = number == 0.0 || number.is_nan() || (1e-3..1e7).contains(&number.abs());
    let shortest = if is_plain { format!("{number}") } else { format!("{number:E}") };
    let places = shortest.split(['.', 'E']).nth(1).filter(|_| shortest.contains('.')).map_or(1, str::len);
    // Of two last digits that are equally near, Java takes the even one. Rust does so only when given the places.
    let even = if is_plain { format!("{number:.places$}") } else { format!("{number:.places$E}") };
    if number.is_nan() || even.parse() == Ok(number) { even } else { shortest }
}

/// By UTF-16 code unit.
pub fn compare(left: &[u8], right: &[u8]) -> Ordering {
    String::from_utf8_lossy(left).encode_utf16().cmp(String::from_utf8_lossy(right).encode_utf16())
}
