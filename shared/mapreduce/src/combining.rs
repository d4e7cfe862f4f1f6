//! The way of a pair into the table.

use crate::MapReduce;
use crate::shuffle::Shuffle;
use crate::table::{Batch, Table};
use anyhow::Result;
use gleaner_vector::Span;

/// Bounds the copies of keys that wait for a batch to fill.
const WAITING_BYTES_MAX: usize = 16 << 10;

pub struct Combining<'a, J: MapReduce> {
    table: Table<'a, J>,
    /// Pairs that were emitted singly wait here until they make a batch.
    keys: Vec<u8>,
    spans: Vec<Span>,
    values: Vec<Option<J::Value>>,
}

impl<'a, J: MapReduce> Combining<'a, J> {
    pub fn new(table: Table<'a, J>) -> Self {
        Self { table, keys: Vec::new(), spans: Vec::new(), values: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, key: &[u8], value: J::Value, shuffle: &mut Shuffle<J>) -> Result<()> {
        shuffle.collector.check_length(key.len())?;
        let start = self.keys.len() as u32;
        self.keys.extend_from_slice(key);
        self.spans.push([start, self.keys.len() as u32]);
        self.values.push(Some(value));
        let full = self.spans.len() == Batch::KEYS_MAX || self.keys.len() > WAITING_BYTES_MAX;
        if full { self.add_waiting(shuffle) } else { Ok(()) }
    }

    pub fn add_spans(&mut self, text: &[u8], spans: &[Span], value: J::Value, shuffle: &mut Shuffle<J>) -> Result<()>
    where
        J::Value: Clone,
    {
        self.add_waiting(shuffle)?;
        spans.chunks(Batch::KEYS_MAX).try_for_each(|spans| self.table.add(text, spans, |_| value.clone(), shuffle))
    }

    /// Returns whether the table took every key, so that each is in the shuffle once.
    pub fn finish(mut self, shuffle: &mut Shuffle<J>) -> Result<bool> {
        self.add_waiting(shuffle)?;
        let took_all = shuffle.collector.is_empty();
        self.table.drain(shuffle).map(|()| took_all)
    }

    fn add_waiting(&mut self, shuffle: &mut Shuffle<J>) -> Result<()> {
        let value_of = |number: usize| self.values[number].take().expect("each is asked for once");
        let added = self.table.add(&self.keys, &self.spans, value_of, shuffle);
        self.keys.clear();
        self.spans.clear();
        self.values.clear();
        added
    }
}
