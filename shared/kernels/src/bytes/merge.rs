//! Merging two sorted sequences of byte records.

use crate::{Batches, Format};
use anyhow::Result;

pub fn merge(format: Format, inputs: [Batches; 2], emit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut sides = inputs.map(|batches| Side { batches, bytes: Vec::new(), ends: Vec::new(), taken: 0, start: 0 });
    let terminator_bytes = format.terminator_bytes();
    let mut merged = Vec::new();
    while sides[0].refill(format)? & sides[1].refill(format)? {
        while let (Some(left), Some(right)) = (sides[0].peek(), sides[1].peek()) {
            let right_first = right[..right.len() - terminator_bytes] < left[..left.len() - terminator_bytes];
            let record = if right_first { right } else { left };
            merged.extend_from_slice(record);
            sides[usize::from(right_first)].advance();
        }
        emit(&merged)?;
        merged.clear();
    }
    for side in &mut sides {
        while side.refill(format)? {
            emit(&side.bytes[side.start..])?;
            side.taken = side.ends.len();
        }
    }
    Ok(())
}

struct Side {
    batches: Batches,
    bytes: Vec<u8>,
    ends: Vec<u32>,
    taken: usize,
    start: usize,
}

impl Side {
    /// Returns whether any record is left.
    fn refill(&mut self, format: Format) -> Result<bool> {
        if self.taken == self.ends.len() {
            let batch = self.batches.next_batch()?.unwrap_or_default();
            self.bytes.resize(batch.len() as usize, 0);
            batch.read_at(0, &mut self.bytes)?;
            self.ends.clear();
            format.for_each_end(&self.bytes, |end| self.ends.push(end as u32));
            (self.taken, self.start) = (0, 0);
        }
        Ok(self.taken < self.ends.len())
    }

    #[inline]
    fn peek(&self) -> Option<&[u8]> {
        Some(&self.bytes[self.start..*self.ends.get(self.taken)? as usize])
    }

    #[inline]
    fn advance(&mut self) {
        self.start = self.ends[self.taken] as usize;
        self.taken += 1;
    }
}
