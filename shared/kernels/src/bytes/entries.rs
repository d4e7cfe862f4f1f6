//! A batch of byte records, made ready for comparing one by one.

use super::EncodedKeys;
use crate::Collation;
use crate::collation::Entry;
use gleaner_keys::Keys;

pub struct Entries {
    /// Where each record starts, and where the last one ends.
    edges: Vec<u32>,
    terminator_bytes: usize,
    keys: Option<EncodedKeys>,
}

impl Entries {
    pub fn new(collation: &Collation) -> Self {
        let keys = collation.keys.is_some().then(EncodedKeys::default);
        Self { edges: vec![0], terminator_bytes: collation.format.terminator_bytes(), keys }
    }

    /// Replaces the entries with those of these whole records.
    pub fn index(&mut self, collation: &Collation, records: &[u8]) {
        collation.format.find_edges(records, &mut self.edges);
        if let (Some(keys), Some(order)) = (&mut self.keys, &collation.keys) {
            let line = |edges: &[u32]| &records[edges[0] as usize..edges[1] as usize - self.terminator_bytes];
            keys.fill(self.edges.windows(2).map(line), usize::MAX, |line, encoded| order.encode(line, encoded));
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// Where the record starts. That after the last one starts at the end.
    #[inline]
    pub fn start(&self, number: usize) -> usize {
        self.edges[number] as usize
    }

    /// `records` must be those that were indexed.
    #[inline]
    pub fn get<'a>(&'a self, records: &'a [u8], number: usize) -> Option<Entry<'a>> {
        let edges = self.edges.get(number..number + 2)?;
        let record = &records[edges[0] as usize..edges[1] as usize - self.terminator_bytes];
        Some(Entry { keys: self.keys.as_ref().map_or(&[], |keys| keys.key(number)), record })
    }
}
