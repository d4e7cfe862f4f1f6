//! Handing a tally whole records, however the bytes arrive.

use super::tally::{Tally, Totals};
use std::io::{self, Write};

pub struct WholeRecords {
    pub tally: Tally,
    /// The start of a record whose end has not arrived.
    partial: Vec<u8>,
}

impl WholeRecords {
    pub fn new(tally: Tally) -> Self {
        Self { tally, partial: Vec::new() }
    }

    pub fn update(&mut self, mut bytes: &[u8]) {
        let format = self.tally.collation.format;
        if !self.partial.is_empty() {
            let missing = match format.record_bytes() {
                Some(length) => Some(length - self.partial.len()),
                None => memchr::memchr(b'\n', bytes).map(|newline| newline + 1),
            };
            let Some((end, rest)) = missing.and_then(|missing| bytes.split_at_checked(missing)) else {
                return self.partial.extend_from_slice(bytes);
            };
            let mut record = std::mem::take(&mut self.partial);
            record.extend_from_slice(end);
            self.tally.add(&record);
            bytes = rest;
        }
        let (whole, partial) = bytes.split_at(format.whole_records(bytes));
        self.tally.add(whole);
        self.partial.extend_from_slice(partial);
    }

    /// The totals since the last call, or `None` in the middle of a record.
    pub fn end(&mut self) -> Option<Totals> {
        self.partial.is_empty().then(|| std::mem::take(&mut self.tally.totals))
    }
}

impl Write for WholeRecords {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
