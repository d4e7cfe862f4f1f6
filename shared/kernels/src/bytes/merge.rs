//! Merging two sorted sequences of byte records.

use crate::{Batches, Format};
use anyhow::Result;

pub fn merge(format: Format, inputs: [Batches; 2], emit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut sides = inputs.map(|batches| Side { batches, bytes: Vec::new(), edges: vec![0], taken: 0 });
    let terminator_bytes = format.terminator_bytes();
    let mut merged = Vec::new();
    while sides[0].refill(format)? & sides[1].refill(format)? {
        while let (Some(left), Some(right)) = (sides[0].peek(), sides[1].peek()) {
            let right_first = right[..right.len() - terminator_bytes] < left[..left.len() - terminator_bytes];
            merged.extend_from_slice(if right_first { right } else { left });
            sides[usize::from(right_first)].taken += 1;
        }
        emit(&merged)?;
        merged.clear();
    }
    for side in &mut sides {
        while side.refill(format)? {
            emit(&side.bytes[side.edges[side.taken] as usize..])?;
            side.taken = side.edges.len() - 1;
        }
    }
    Ok(())
}

struct Side {
    batches: Batches,
    bytes: Vec<u8>,
    edges: Vec<u32>,
    taken: usize,
}

impl Side {
    /// Returns whether any record is left.
    fn refill(&mut self, format: Format) -> Result<bool> {
        if self.peek().is_none() {
            let batch = self.batches.next_batch()?.unwrap_or_default();
            self.bytes.resize(batch.len() as usize, 0);
            batch.read_at(0, &mut self.bytes)?;
            format.find_edges(&self.bytes, &mut self.edges);
            self.taken = 0;
        }
        Ok(self.peek().is_some())
    }

    #[inline]
    fn peek(&self) -> Option<&[u8]> {
        let edges = self.edges.get(self.taken..self.taken + 2)?;
        Some(&self.bytes[edges[0] as usize..edges[1] as usize])
    }
}
