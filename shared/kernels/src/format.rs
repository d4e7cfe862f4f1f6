//! What a record is, and where one ends.

use anyhow::Result;
use gleaner_core::units::{GIB, MIB};
use gleaner_core::{Data, bad_input};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// A line is held in memory whole, and offsets within a run have 32 bits.
const LINE_BYTES_MAX: u64 = GIB;
const RECORD_BYTES_MAX: u32 = 16 * MIB as u32;

/// Inside the engine every line ends with a newline, which is not part of its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Format {
    Lines,
    U64,
    I64,
    F64,
    /// Equal keys are ordered by the rest of the record, so the output has one right form under any plan.
    Record {
        length: u32,
        key_length: u32,
    },
}

impl Format {
    /// `None` for lines.
    pub fn record_bytes(self) -> Option<usize> {
        match self {
            Self::Lines => None,
            Self::U64 | Self::I64 | Self::F64 => Some(8),
            Self::Record { length, .. } => Some(length as usize),
        }
    }

    /// The first place at or after `offset` where a record starts or the data ends.
    pub fn next_boundary(self, data: &Data, offset: u64) -> Result<u64> {
        if let Some(length) = self.record_bytes() {
            return Ok(offset.next_multiple_of(length as u64).min(data.len()));
        }
        let boundary = data.next_line_start(offset, LINE_BYTES_MAX)?;
        boundary.ok_or_else(|| bad_input!("a line is longer than the limit of 1 GiB; binary data needs --format"))
    }

    /// Where the record that covers `offset` starts.
    pub(crate) fn record_start(self, data: &Data, offset: u64) -> Result<u64> {
        if let Some(length) = self.record_bytes() {
            return Ok(offset - offset % length as u64);
        }
        let (mut end, mut window) = (offset, 512);
        while end > 0 {
            let start = end.saturating_sub(window);
            if let Some(newline) = memchr::memrchr(b'\n', &data.read(start..end)?) {
                return Ok(start + newline as u64 + 1);
            }
            (end, window) = (start, MIB.min(window * 4));
        }
        Ok(0)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64)
    }

    /// The bytes that follow a key and take no part in comparing it.
    pub(crate) fn terminator_bytes(self) -> usize {
        usize::from(self == Self::Lines)
    }

    /// The length of the longest prefix that holds only whole records.
    pub(crate) fn whole_records(self, bytes: &[u8]) -> usize {
        match self.record_bytes() {
            Some(length) => bytes.len() - bytes.len() % length,
            None => memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1),
        }
    }

    pub(crate) fn count(self, records: &[u8]) -> usize {
        match self.record_bytes() {
            Some(length) => records.len() / length,
            None => memchr::memchr_iter(b'\n', records).count(),
        }
    }

    /// The length of the first `count` records, which must exist.
    pub(crate) fn bytes_of_first(self, count: usize, records: &[u8]) -> usize {
        match self.record_bytes() {
            Some(length) => count * length,
            None => memchr::memchr_iter(b'\n', records).take(count).last().map_or(0, |newline| newline + 1),
        }
    }

    /// Replaces `edges` with where each record starts, and where the last one ends.
    pub(crate) fn find_edges(self, records: &[u8], edges: &mut Vec<u32>) {
        let bytes = u32::try_from(records.len()).expect("limits on memory and on lines keep a run under 4 GiB");
        edges.clear();
        edges.push(0);
        match self.record_bytes() {
            Some(length) => edges.extend((length as u32..=bytes).step_by(length)),
            None => gleaner_vector::offsets_after(b'\n', records, edges),
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || "expected lines, u64, i64, f64 or record:LENGTH:KEYLENGTH, such as record:100:10".to_owned();
        match text.to_ascii_lowercase().split(':').collect::<Vec<_>>()[..] {
            ["lines"] => Ok(Self::Lines),
            ["u64"] => Ok(Self::U64),
            ["i64"] => Ok(Self::I64),
            ["f64"] => Ok(Self::F64),
            ["record", length, key_length] => {
                let length = length.parse().map_err(|_| usage())?;
                let key_length = key_length.parse().map_err(|_| usage())?;
                if !(1..=RECORD_BYTES_MAX).contains(&length) {
                    return Err(format!("a record's length must be from 1 to {RECORD_BYTES_MAX} bytes"));
                }
                if !(1..=length).contains(&key_length) {
                    return Err(format!("the key's length must be from 1 to the record's {length} bytes"));
                }
                Ok(Self::Record { length, key_length })
            }
            _ => Err(usage()),
        }
    }
}

// A format travels as text, so that one from the network passes the same checks as one that is typed.
impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Format> for String {
    fn from(format: Format) -> Self {
        format.to_string()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lines => formatter.write_str("lines"),
            Self::U64 => formatter.write_str("u64"),
            Self::I64 => formatter.write_str("i64"),
            Self::F64 => formatter.write_str("f64"),
            Self::Record { length, key_length } => write!(formatter, "record:{length}:{key_length}"),
        }
    }
}
