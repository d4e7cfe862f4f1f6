//! How pairs and runs lie in bytes.
//!
//! A pair is the lengths of its key and of its value, each in LEB128, and then the key and the value.
//! A run is its pairs and a [`Trailer`].

use anyhow::{Result, anyhow};
use gleaner_core::Data;
use std::ops::Range;

const LENGTH_BYTES_MAX: usize = 5;
pub const HEADER_BYTES_MAX: usize = 2 * LENGTH_BYTES_MAX;

/// Where a pair's parts lie. The value follows the key.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub key_start: usize,
    pub key_end: usize,
    pub end: usize,
}

impl Place {
    /// `None` unless a whole pair starts there.
    #[inline]
    pub fn parse(bytes: &[u8], start: usize) -> Option<Self> {
        let (key_start, key_bytes, value_bytes) = match *bytes.get(start..start + 2)? {
            [key, value] if (key | value) < 0x80 => (start + 2, key.into(), value.into()),
            _ => {
                let (key_bytes, next) = parse_length(bytes, start)?;
                let (value_bytes, next) = parse_length(bytes, next)?;
                (next, key_bytes, value_bytes)
            }
        };
        let key_end = key_start + key_bytes;
        Some(Self { key_start, key_end, end: key_end + value_bytes }).filter(|place| place.end <= bytes.len())
    }

    #[inline]
    pub fn key(self) -> Range<usize> {
        self.key_start..self.key_end
    }

    #[inline]
    pub fn pair(self, bytes: &[u8]) -> (&[u8], &[u8]) {
        (&bytes[self.key()], &bytes[self.key_end..self.end])
    }
}

/// Gives the length, and where it ends.
fn parse_length(bytes: &[u8], start: usize) -> Option<(usize, usize)> {
    let count = 1 + bytes[start..].iter().take(LENGTH_BYTES_MAX).position(|&byte| byte < 0x80)?;
    let length = bytes[start..][..count].iter().rev().fold(0, |length, &byte| length << 7 | usize::from(byte & 0x7f));
    Some((length, start + count))
}

/// Returns how much of `header` it used.
#[inline]
pub fn write_header(key_bytes: usize, value_bytes: usize, header: &mut [u8]) -> usize {
    let mut used = 0;
    for mut length in [key_bytes, value_bytes] {
        while length >= 0x80 {
            header[used] = length as u8 | 0x80;
            (used, length) = (used + 1, length >> 7);
        }
        header[used] = length as u8;
        used += 1;
    }
    used
}

/// Ends a run, in little-endian numbers.
pub struct Trailer {
    /// Of all the pairs, with their headers.
    pub pair_bytes: u64,
    /// The most that a key and its value take, which tells a merge how much memory to give the run.
    pub record_bytes_max: u32,
}

impl Trailer {
    pub const BYTES: u64 = 12;

    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.pair_bytes.to_le_bytes()[..], &self.record_bytes_max.to_le_bytes()].concat()
    }

    fn read(data: &Data, start: u64) -> Result<Self> {
        let mut bytes = [0; Self::BYTES as usize];
        data.read_at(start, &mut bytes)?;
        let [pair_bytes @ .., a, b, c, d] = bytes;
        Ok(Self { pair_bytes: u64::from_le_bytes(pair_bytes), record_bytes_max: u32::from_le_bytes([a, b, c, d]) })
    }
}

/// A run's place among others.
pub struct Run {
    pub pairs: Range<u64>,
    pub record_bytes_max: usize,
}

impl Run {
    /// Tells joined runs apart.
    pub fn find_all(joined: &Data) -> Result<Vec<Run>> {
        let (mut runs, mut end) = (Vec::new(), joined.len());
        while end > 0 {
            let pairs_end = end.checked_sub(Trailer::BYTES).ok_or_else(malformed)?;
            let trailer = Trailer::read(joined, pairs_end)?;
            if !(u64::from(trailer.record_bytes_max) + 2..=pairs_end).contains(&trailer.pair_bytes) {
                return Err(malformed());
            }
            end = pairs_end - trailer.pair_bytes;
            runs.push(Run { pairs: end..pairs_end, record_bytes_max: trailer.record_bytes_max as usize });
        }
        runs.reverse();
        Ok(runs)
    }
}

#[cold]
pub fn malformed() -> anyhow::Error {
    anyhow!("a sorted run is malformed")
}
