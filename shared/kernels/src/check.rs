//! Catching a worker whose output is unsorted, or is not a permutation of its input.

mod ranks;
mod tally;
mod whole_records;

use crate::Collation;
use gleaner_core::Data;
use ranks::Ranks;
use serde::{Deserialize, Serialize};
use std::io;
use tally::{Secret, Side, Tally, Totals};
use whole_records::WholeRecords;

/// What a task's outputs must satisfy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Check {
    /// Joined, the outputs are the inputs' records in order, and each has as many records as the input in its place.
    /// The records that a unique sort must drop are not counted among the inputs'.
    SortedPermutation(Collation),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WrongOutput {
    #[error("the output is not sorted")]
    Unsorted,
    /// Also if lines with equal keys have not kept the order of the input, where they must.
    #[error("the output is not a permutation of the input")]
    NotAPermutation,
    #[error("the output is not divided like the input")]
    WronglyDivided,
}

/// Is written the outputs' bytes as they arrive, in order.
pub struct Checker {
    inputs: Vec<Totals>,
    outputs: Vec<Totals>,
    arriving: WholeRecords,
}

impl Checker {
    /// Reads the inputs. `secret` keys the hash of each record, so a worker must never learn it.
    pub fn new(check: Check, inputs: &[Data], secret: [u64; 2]) -> io::Result<Self> {
        Self::with_keys_max(check, inputs, secret, Ranks::KEYS_MAX)
    }

    pub(crate) fn with_keys_max(check: Check, inputs: &[Data], secret: [u64; 2], keys_max: usize) -> io::Result<Self> {
        let Check::SortedPermutation(collation) = check;
        let mut passes = 1;
        let inputs = loop {
            match tally_inputs(&collation, inputs, secret, passes, keys_max)? {
                Some(totals) => break totals,
                None => passes *= 2,
            }
        };
        let arriving = WholeRecords::new(Tally::new(collation, Secret::new(secret), Side::Output));
        Ok(Self { inputs, outputs: Vec::new(), arriving })
    }

    /// Judges the announced lengths of each output's sections, before any byte is taken in.
    pub fn admit(&self, section_bytes: &[Vec<u64>]) -> Result<(), WrongOutput> {
        if section_bytes.len() != self.inputs.len() || section_bytes.iter().any(|sections| sections.len() != 1) {
            return Err(WrongOutput::WronglyDivided);
        }
        let total: u128 = section_bytes.iter().flatten().map(|&bytes| u128::from(bytes)).sum();
        if total == Totals::of(&self.inputs).bytes.into() { Ok(()) } else { Err(WrongOutput::NotAPermutation) }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.arriving.update(bytes);
    }

    pub fn end_output(&mut self) -> Result<(), WrongOutput> {
        self.outputs.push(self.arriving.end().ok_or(WrongOutput::NotAPermutation)?);
        Ok(())
    }

    pub fn finish(self) -> Result<(), WrongOutput> {
        if Totals::of(&self.outputs) != Totals::of(&self.inputs) {
            Err(WrongOutput::NotAPermutation)
        } else if !self.arriving.tally.is_sorted {
            Err(WrongOutput::Unsorted)
        } else if !self.outputs.iter().map(|output| output.records).eq(self.inputs.iter().map(|input| input.records)) {
            Err(WrongOutput::WronglyDivided)
        } else {
            Ok(())
        }
    }
}

/// Each pass counts the records of its own share of the keys. `None` if a share had too many to remember.
fn tally_inputs(
    collation: &Collation,
    inputs: &[Data],
    secret: [u64; 2],
    passes: u64,
    keys_max: usize,
) -> io::Result<Option<Vec<Totals>>> {
    let mut totals = vec![Totals::default(); inputs.len()];
    for pass in 0..passes {
        let side = Side::Input(Ranks::new(pass, passes, keys_max));
        let mut reading = WholeRecords::new(Tally::new(collation.clone(), Secret::new(secret), side));
        for (input, total) in inputs.iter().zip(&mut totals) {
            input.write_to(&mut reading)?;
            let more = reading.end().ok_or_else(|| io::Error::other("an input ends in the middle of a record"))?;
            *total = Totals::of(&[*total, more]);
        }
        if matches!(reading.tally.side, Side::Input(ranks) if ranks.has_overflowed()) {
            return Ok(None);
        }
    }
    Ok(Some(totals))
}
