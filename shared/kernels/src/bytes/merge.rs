//! Merging two sorted sequences of byte records.

use super::Entries;
use crate::collation::Entry;
use crate::{Batches, Collation};
use anyhow::Result;

/// The first side wins a tie. If the sort is unique, each side must be so already.
pub fn merge(collation: &Collation, inputs: [Batches; 2], emit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut sides =
        inputs.map(|batches| Side { batches, bytes: Vec::new(), entries: Entries::new(collation), taken: 0 });
    let mut merged = Vec::new();
    while sides[0].refill(collation)? & sides[1].refill(collation)? {
        while let (Some(left), Some(right)) = (sides[0].peek(), sides[1].peek()) {
            let ordering = collation.compare(left, right);
            sides[1].taken += usize::from(collation.unique && ordering.is_eq());
            merged.extend_from_slice(sides[usize::from(ordering.is_gt())].take(1));
        }
        emit(&merged)?;
        merged.clear();
    }
    for side in &mut sides {
        while side.refill(collation)? {
            emit(side.take(side.entries.count() - side.taken))?;
        }
    }
    Ok(())
}

struct Side {
    batches: Batches,
    bytes: Vec<u8>,
    entries: Entries,
    taken: usize,
}

impl Side {
    /// Returns whether any record is left.
    fn refill(&mut self, collation: &Collation) -> Result<bool> {
        if self.peek().is_none() {
            let batch = self.batches.next_batch()?.unwrap_or_default();
            self.bytes.resize(batch.len() as usize, 0);
            batch.read_at(0, &mut self.bytes)?;
            self.entries.index(collation, &self.bytes);
            self.taken = 0;
        }
        Ok(self.peek().is_some())
    }

    #[inline]
    fn peek(&self) -> Option<Entry<'_>> {
        self.entries.get(&self.bytes, self.taken)
    }

    #[inline]
    fn take(&mut self, count: usize) -> &[u8] {
        let start = self.entries.start(self.taken);
        self.taken += count;
        &self.bytes[start..self.entries.start(self.taken)]
    }
}
