//! Decimal numbers of any length, as bytes that compare as the numbers do.
//!
//! A positive number is the length of its whole part, and then half a byte for each digit, which is written one
//! higher so that a zero can end them. A negative number is the same with every bit inverted.

use crate::order::invert;
use crate::separator::leading_blanks;

const ZERO: u8 = 0x80;
/// The first byte of a positive number below one. Each digit of the whole part adds one.
const FRACTION: u8 = ZERO + 1;
/// The first byte of a number whose length follows in eight bytes.
const LONG: u8 = u8::MAX;

/// Reads blanks, a minus sign, digits, a point and digits, each if present, and ignores the rest.
#[inline]
pub fn encode(text: &[u8], encoded: &mut Vec<u8>) {
    let text = &text[leading_blanks(text)..];
    let (negative, text) = text.strip_prefix(b"-").map_or((false, text), |rest| (true, rest));
    let (whole, rest) = split_digits(&text[text.iter().take_while(|&&byte| byte == b'0').count()..]);
    let fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| split_digits(rest).0);
    let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
    if whole.is_empty() && fraction.is_empty() {
        return encoded.push(ZERO);
    }

    let start = encoded.len();
    if whole.len() < usize::from(LONG - FRACTION) {
        encoded.push(FRACTION + whole.len() as u8);
    } else {
        encoded.push(LONG);
        encoded.extend_from_slice(&(whole.len() as u64).to_be_bytes());
    }
    let mut halves = whole.iter().chain(fraction).map(|digit| digit - b'0' + 1);
    for _ in 0..=(whole.len() + fraction.len()) / 2 {
        encoded.push(halves.next().unwrap_or(0) << 4 | halves.next().unwrap_or(0));
    }
    if negative {
        invert(&mut encoded[start..]);
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}
