//! Totals for a map task, kept in a table that is emptied whenever it is full.

use super::{Entry, Function, Total};
use crate::lines::NEWLINE_BETWEEN;
use crate::shuffle::Sorter;
use anyhow::Result;
use foldhash::HashMap;

/// A slot in a table that has just doubled, and what the allocator adds to a key.
const ENTRY_BYTES: usize = 128;

pub struct Combiner<'a> {
    /// By key, a newline and item.
    totals: HashMap<Box<[u8]>, (Function, Total)>,
    bytes: usize,
    bytes_max: usize,
    probe: Vec<u8>,
    sorter: Sorter<'a>,
    emitted: u64,
}

impl<'a> Combiner<'a> {
    pub fn new(bytes_max: usize, sorter: Sorter<'a>) -> Self {
        Self { totals: HashMap::default(), bytes: 0, bytes_max, probe: Vec::new(), sorter, emitted: 0 }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let entry = Entry::parse(key, value)?;
        let next = entry.total()?;
        self.probe.clear();
        [key, NEWLINE_BETWEEN.separator, entry.item].iter().for_each(|bytes| self.probe.extend_from_slice(bytes));
        let text_bytes = |total: &Total| if let Total::Text(text) = total { text.len() } else { 0 };
        if let Some((function, total)) = self.totals.get_mut(&self.probe[..]) {
            self.bytes -= text_bytes(total);
            total.add(*function, next);
            self.bytes += text_bytes(total);
        } else {
            self.bytes += ENTRY_BYTES + self.probe.len() + text_bytes(&next);
            self.totals.insert(self.probe[..].into(), (entry.function, next));
        }
        if self.bytes > self.bytes_max { self.empty() } else { Ok(()) }
    }

    /// Returns the sorter, and how many pairs it was given.
    pub fn finish(mut self) -> Result<(Sorter<'a>, u64)> {
        self.empty()?;
        Ok((self.sorter, self.emitted))
    }

    fn empty(&mut self) -> Result<()> {
        self.emitted += self.totals.len() as u64;
        self.bytes = 0;
        let mut totals: Vec<_> = self.totals.drain().collect();
        // The table's order is random, and a task that runs again must give the same bytes.
        totals.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        for (key_and_item, (function, total)) in totals {
            let (key, item) = NEWLINE_BETWEEN.split(&key_and_item);
            let value = match function {
                Function::Distinct => item.into(),
                Function::Histogram => [item, b"\t", &total.into_text()].concat(),
                _ => total.into_text(),
            };
            self.sorter.push(key, &value)?;
        }
        Ok(())
    }
}
