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
/// With the zero that ends them, this many digits fill a word.
const SHORT_DIGITS_MAX: usize = 15;
/// A word of the digit 0.
const ZEROS: u64 = 0x1111_1111_1111_1111;

/// Reads blanks, a minus sign, digits, a point and digits, each if present, and ignores the rest.
#[inline]
pub fn encode(text: &[u8], encoded: &mut Vec<u8>) {
    let text = &text[leading_blanks(text)..];
    let (negative, text) = text.strip_prefix(b"-").map_or((false, text), |rest| (true, rest));
    let mut halves = 0;
    let (whole, rest) = split_digits(&text[text.iter().take_while(|&&byte| byte == b'0').count()..], &mut halves);
    let fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| split_digits(rest, &mut halves).0);
    let start = encoded.len();
    if whole.len() + fraction.len() <= SHORT_DIGITS_MAX {
        let final_zeros = fraction.len().min((halves ^ ZEROS).trailing_zeros() as usize / 4);
        let digits = whole.len() + fraction.len() - final_zeros;
        if digits == 0 {
            return encoded.push(ZERO);
        }
        // A write of fixed width needs no call and no branch on the length.
        encoded.push(FRACTION + whole.len() as u8);
        encoded.extend_from_slice(&(halves >> (4 * final_zeros) << (64 - 4 * digits)).to_be_bytes());
        encoded.truncate(start + 2 + digits / 2);
    } else {
        encode_long(whole, fraction, encoded);
    }
    if negative && encoded[start] != ZERO {
        invert(&mut encoded[start..]);
    }
}

#[cold]
fn encode_long(whole: &[u8], fraction: &[u8], encoded: &mut Vec<u8>) {
    let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
    if whole.is_empty() && fraction.is_empty() {
        return encoded.push(ZERO);
    }
    if whole.len() < usize::from(LONG - FRACTION) {
        encoded.push(FRACTION + whole.len() as u8);
    } else {
        encoded.push(LONG);
        encoded.extend_from_slice(&(whole.len() as u64).to_be_bytes());
    }
    let mut halves = whole.iter().chain(fraction).map(|&digit| half(digit));
    for _ in 0..=(whole.len() + fraction.len()) / 2 {
        encoded.push(halves.next().unwrap_or(0) << 4 | halves.next().unwrap_or(0));
    }
}

/// Also shifts each digit into `halves`.
#[inline(always)]
fn split_digits<'a>(text: &'a [u8], halves: &mut u64) -> (&'a [u8], &'a [u8]) {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    text.split_at(digits.inspect(|&&digit| *halves = *halves << 4 | u64::from(half(digit))).count())
}

#[inline]
fn half(digit: u8) -> u8 {
    digit - b'0' + 1
}
