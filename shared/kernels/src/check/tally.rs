//! Counting records and summing their hashes, which gives the same totals in any order.
//!
//! Where the order of the input matters, a line is hashed with its *rank*: how many lines with the same keys came
//! before it. A stable sort keeps every rank, and a unique one keeps exactly the lines of rank zero.

use super::ranks::Ranks;
use crate::bytes::Entries;
use crate::collation::Entry;
use crate::{Collation, Format, numbers};
use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use std::hash::Hasher;

pub struct Tally {
    pub collation: Collation,
    pub side: Side,
    pub totals: Totals,
    /// Judged only for an output.
    pub is_sorted: bool,
    secret: Secret,
    entries: Entries,
    last_number: u64,
    /// The encoded keys and the record that the last batch ended with.
    last_entry: Option<(Vec<u8>, Vec<u8>)>,
    last_rank: u64,
}

pub enum Side {
    Input(Ranks),
    Output,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub records: u64,
    pub bytes: u64,
    hashes: u64,
}

impl Totals {
    pub fn of(parts: &[Self]) -> Self {
        parts.iter().fold(Self::default(), |sum, part| Self {
            records: sum.records + part.records,
            bytes: sum.bytes + part.bytes,
            hashes: sum.hashes.wrapping_add(part.hashes),
        })
    }
}

impl Tally {
    pub fn new(collation: Collation, secret: Secret, side: Side) -> Self {
        let (entries, (totals, last_number, last_entry, last_rank)) = (Entries::new(&collation), Default::default());
        Self { collation, side, totals, is_sorted: true, secret, entries, last_number, last_entry, last_rank }
    }

    pub fn add(&mut self, records: &[u8]) {
        let inverted = if self.collation.reverse { u64::MAX } else { 0 };
        let more = match self.collation.format {
            Format::U64 => self.add_numbers(records, |stored| numbers::key(Format::U64, stored) ^ inverted),
            Format::I64 => self.add_numbers(records, |stored| numbers::key(Format::I64, stored) ^ inverted),
            Format::F64 => self.add_numbers(records, |stored| numbers::key(Format::F64, stored) ^ inverted),
            Format::Lines | Format::Record { .. } => self.add_bytes(records),
        };
        self.totals = Totals::of(&[self.totals, more]);
    }

    fn add_numbers(&mut self, records: &[u8], key: impl Fn(u64) -> u64) -> Totals {
        let keys = records.as_chunks::<8>().0.iter().map(|&record| key(u64::from_ne_bytes(record)));
        if let (Side::Output, Some(first), Some(last)) = (&self.side, keys.clone().next(), keys.clone().next_back()) {
            self.is_sorted &= std::mem::replace(&mut self.last_number, last) <= first && keys.clone().is_sorted();
        }
        let hashes = keys.clone().fold(0, |sum: u64, key| sum.wrapping_add(self.secret.hash_number(key)));
        Totals { records: keys.len() as u64, bytes: records.len() as u64, hashes }
    }

    fn add_bytes(&mut self, records: &[u8]) -> Totals {
        let (collation, mut totals) = (&self.collation, Totals::default());
        let (is_ranked, terminator_bytes) = (collation.heeds_input_order(), collation.format.terminator_bytes());
        self.entries.index(collation, records);
        let mut last = self.last_entry.as_ref().map(|(keys, record)| Entry { keys, record });
        for entry in (0..).map_while(|number| self.entries.get(records, number)) {
            let rank = match &mut self.side {
                Side::Input(_) if !is_ranked => 0,
                Side::Input(ranks) => {
                    let keys = if collation.keys.is_some() { entry.keys } else { entry.record };
                    let rank = ranks.next([0, 1].map(|half| self.secret.hash_bytes(half, keys)));
                    let Some(rank) = rank.filter(|&rank| rank == 0 || !collation.unique) else { continue };
                    rank
                }
                Side::Output => {
                    if let Some(ordering) = last.replace(entry).map(|last| collation.compare(last, entry)) {
                        self.is_sorted &= ordering.is_le();
                        self.last_rank = if is_ranked && ordering.is_eq() { self.last_rank + 1 } else { 0 };
                    }
                    self.last_rank
                }
            };
            totals.records += 1;
            totals.bytes += (entry.record.len() + terminator_bytes) as u64;
            totals.hashes = totals.hashes.wrapping_add(self.secret.hash_bytes(rank, entry.record));
        }
        if !records.is_empty() {
            self.last_entry = last.map(|Entry { keys, record }| (keys.to_vec(), record.to_vec()));
        }
        totals
    }
}

pub struct Secret(u64, SharedSeed);

impl Secret {
    pub fn new(words: [u64; 2]) -> Self {
        Self(words[0], SharedSeed::from_u64(words[1]))
    }

    #[inline]
    fn hash_number(&self, number: u64) -> u64 {
        let mut hasher = FoldHasher::with_seed(self.0, &self.1);
        hasher.write_u64(number);
        hasher.finish()
    }

    /// Each tag gives another hash function.
    #[inline]
    fn hash_bytes(&self, tag: u64, bytes: &[u8]) -> u64 {
        let mut hasher = FoldHasher::with_seed(self.hash_number(tag), &self.1);
        hasher.write_usize(bytes.len());
        hasher.write(bytes);
        hasher.finish()
    }
}
