//! Catching a worker whose output is unsorted, or is not a permutation of its input.

use crate::{Format, numbers};
use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use gleaner_core::Data;
use serde::{Deserialize, Serialize};
use std::hash::Hasher;
use std::io::{self, Write};

/// What a task's outputs must satisfy.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Check {
    /// Joined, the outputs are the inputs' records in order, and each has as many records as the input in its place.
    SortedPermutation(Format),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WrongOutput {
    #[error("the output is not sorted")]
    Unsorted,
    #[error("the output is not a permutation of the input")]
    NotAPermutation,
    #[error("the output is not divided like the input")]
    WronglyDivided,
}

/// Is written the outputs' bytes as they arrive, in order.
pub struct Checker {
    input_bytes: u64,
    input_counts: Vec<u64>,
    input_sum: u64,
    output_counts: Vec<u64>,
    outputs: Tally,
}

impl Checker {
    /// Reads the inputs. `secret` keys the hash of each record, so a worker must never learn it.
    pub fn new(check: Check, inputs: &[Data], secret: [u64; 2]) -> io::Result<Self> {
        let Check::SortedPermutation(format) = check;
        let mut tally = Tally::new(format, secret, Order::Ignored);
        let mut input_counts = Vec::new();
        for input in inputs {
            input.write_to(&mut tally)?;
            if !tally.partial.is_empty() {
                return Err(io::Error::other("an input ends in the middle of a record"));
            }
            input_counts.push(tally.count);
        }
        let outputs = Tally::new(format, secret, Order::RisingTo(Vec::new()));
        Ok(Self {
            input_bytes: inputs.iter().map(Data::len).sum(),
            input_counts,
            input_sum: tally.sum,
            output_counts: Vec::new(),
            outputs,
        })
    }

    /// Judges the announced lengths of each output's sections, before any byte is taken in.
    pub fn admit(&self, section_bytes: &[Vec<u64>]) -> Result<(), WrongOutput> {
        if section_bytes.len() != self.input_counts.len() || section_bytes.iter().any(|sections| sections.len() != 1) {
            return Err(WrongOutput::WronglyDivided);
        }
        let total: u128 = section_bytes.iter().flatten().map(|&bytes| u128::from(bytes)).sum();
        if total == self.input_bytes.into() { Ok(()) } else { Err(WrongOutput::NotAPermutation) }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.outputs.update(bytes);
    }

    pub fn end_output(&mut self) -> Result<(), WrongOutput> {
        self.output_counts.push(self.outputs.count);
        if self.outputs.partial.is_empty() { Ok(()) } else { Err(WrongOutput::NotAPermutation) }
    }

    pub fn finish(self) -> Result<(), WrongOutput> {
        if self.outputs.sum != self.input_sum || self.output_counts.last() != self.input_counts.last() {
            Err(WrongOutput::NotAPermutation)
        } else if self.outputs.order == Order::Broken {
            Err(WrongOutput::Unsorted)
        } else if self.output_counts != self.input_counts {
            Err(WrongOutput::WronglyDivided)
        } else {
            Ok(())
        }
    }
}

#[derive(PartialEq, Eq)]
enum Order {
    Ignored,
    /// Holds the last key.
    RisingTo(Vec<u8>),
    Broken,
}

/// Counts records and sums their hashes, which gives the same total in any order.
struct Tally {
    format: Format,
    seeds: (u64, SharedSeed),
    count: u64,
    sum: u64,
    order: Order,
    /// The start of a record whose end has not arrived.
    partial: Vec<u8>,
}

impl Tally {
    fn new(format: Format, secret: [u64; 2], order: Order) -> Self {
        Self {
            format,
            seeds: (secret[0], SharedSeed::from_u64(secret[1])),
            count: 0,
            sum: 0,
            order,
            partial: Vec::new(),
        }
    }

    fn update(&mut self, mut bytes: &[u8]) {
        if !self.partial.is_empty() {
            let missing = match self.format.record_bytes() {
                Some(length) => Some(length - self.partial.len()),
                None => memchr::memchr(b'\n', bytes).map(|newline| newline + 1),
            };
            let Some((end, rest)) = missing.and_then(|missing| bytes.split_at_checked(missing)) else {
                return self.partial.extend_from_slice(bytes);
            };
            let mut record = std::mem::take(&mut self.partial);
            record.extend_from_slice(end);
            self.add(&record);
            bytes = rest;
        }
        let (whole, partial) = bytes.split_at(self.format.whole_records(bytes));
        self.add(whole);
        self.partial.extend_from_slice(partial);
    }

    fn add(&mut self, records: &[u8]) {
        match self.format {
            Format::U64 => self.add_numbers(records, |stored| numbers::key(Format::U64, stored)),
            Format::I64 => self.add_numbers(records, |stored| numbers::key(Format::I64, stored)),
            Format::F64 => self.add_numbers(records, |stored| numbers::key(Format::F64, stored)),
            Format::Lines | Format::Record { .. } => self.add_bytes(records),
        }
    }

    fn add_numbers(&mut self, records: &[u8], key: impl Fn(u64) -> u64) {
        let keys = records.as_chunks::<8>().0.iter().map(|&record| key(u64::from_ne_bytes(record)));
        self.count += keys.len() as u64;
        self.sum = keys.clone().fold(self.sum, |sum, key| {
            let mut hasher = FoldHasher::with_seed(self.seeds.0, &self.seeds.1);
            hasher.write_u64(key);
            sum.wrapping_add(hasher.finish())
        });
        if let (Order::RisingTo(last), Some(first_key), Some(last_key)) =
            (&self.order, keys.clone().next(), keys.clone().next_back())
        {
            let rising = last[..] <= first_key.to_be_bytes()[..] && keys.is_sorted();
            self.order = if rising { Order::RisingTo(last_key.to_be_bytes().into()) } else { Order::Broken };
        }
    }

    fn add_bytes(&mut self, records: &[u8]) {
        let mut last = if let Order::RisingTo(last) = &self.order { Some(&last[..]) } else { None };
        let (mut edges, mut rising) = (Vec::new(), true);
        self.format.find_edges(records, &mut edges);
        for edges in edges.windows(2) {
            let key = &records[edges[0] as usize..edges[1] as usize - self.format.terminator_bytes()];
            let mut hasher = FoldHasher::with_seed(self.seeds.0, &self.seeds.1);
            hasher.write_usize(key.len());
            hasher.write(key);
            self.sum = self.sum.wrapping_add(hasher.finish());
            self.count += 1;
            if let Some(last) = &mut last {
                rising &= std::mem::replace(last, key) <= key;
            }
        }
        if let Some(last) = last.filter(|_| !records.is_empty()) {
            self.order = if rising { Order::RisingTo(last.to_vec()) } else { Order::Broken };
        }
    }
}

impl Write for Tally {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
