//! Sorting byte records with the kernel for numbers.
//!
//! A record stands in as one word: a few bytes of its key, how many of them are real, and its number.
//! The words are sorted, and records that tie are sorted again by their next bytes.

use super::records::{Records, common_prefix};
use crate::workspace::PADDING_BYTES;
use crate::{Format, Workspace};
use anyhow::Result;
use gleaner_core::Data;
use gleaner_vector::Kernel;
use std::io::Write;
use std::ops::Range;

/// An offset and a word.
const BYTES_PER_RECORD: usize = 12;
const LENGTH_BITS: u32 = 3;
const STAGING_BYTES: usize = 128 << 10;

/// Returns false, having written nothing, if the records and their index need more than the workspace's memory.
pub fn sort_if_it_fits(
    format: Format,
    input: &Data,
    output: &mut dyn Write,
    workspace: &mut Workspace,
) -> Result<bool> {
    // Each half is a buffer of its own that outlives the task, so neither may borrow from the other.
    let half = workspace.memory_bytes / 2;
    if input.len() > half as u64 {
        return Ok(false);
    }
    let length = input.len() as usize;
    let padded = workspace.records.load_padded(input)?;
    if length * BYTES_PER_RECORD > half && format.count(&padded[..length]) * BYTES_PER_RECORD > half {
        return Ok(false);
    }
    let records = Records::index(format, padded, &mut workspace.offsets);
    let words = workspace.spare.words(records.count())?;
    let sorter = Sorter::new(&records);
    sorter.sort(words, workspace.kernel);
    sorter.write(words, output)?;
    Ok(true)
}

struct Sorter<'a> {
    records: &'a Records<'a>,
    number_bits: u32,
    /// The bytes of key in a word.
    step: usize,
}

impl<'a> Sorter<'a> {
    fn new(records: &'a Records) -> Self {
        let number_bits = records.count().next_power_of_two().trailing_zeros();
        Self { records, number_bits, step: ((64 - LENGTH_BITS - number_bits) / 8) as usize }
    }

    fn sort(&self, words: &mut [u64], kernel: Kernel) {
        words.iter_mut().zip(0..).for_each(|(word, number)| *word = number);
        // Groups of records that agree on their first `depth` bytes, and have been sorted by the next step.
        let mut unfinished: Vec<(Range<usize>, usize)> = Vec::new();
        unfinished.extend(self.sort_step(words, 0, kernel).map(|depth| (0..words.len(), depth)));
        while let Some((group, depth)) = unfinished.last_mut() {
            let Some(tie) = self.next_tie(words, group.clone()) else {
                unfinished.pop();
                continue;
            };
            group.start = tie.end;
            let depth = *depth + self.step;
            unfinished.extend(self.sort_step(&mut words[tie.clone()], depth, kernel).map(|depth| (tie, depth)));
        }
    }

    /// Sorts by the first step of bytes on which the records differ, and returns its depth if ties may remain.
    fn sort_step(&self, words: &mut [u64], depth: usize, kernel: Kernel) -> Option<usize> {
        if let [first, second] = words {
            if self.key(*first)[depth..] > self.key(*second)[depth..] {
                std::mem::swap(first, second);
            }
            return None;
        }
        let depth = self.first_difference(words, depth)?;
        for word in words.iter_mut() {
            let number = self.number(*word);
            let (bytes, remaining) = self.records.peek::<8>(number, depth);
            let real = remaining.min(self.step);
            let prefix = u64::from_be_bytes(bytes) & !(u64::MAX >> (8 * real));
            *word = prefix | (real as u64) << self.number_bits | number as u64;
        }
        kernel.sort(words);
        Some(depth)
    }

    /// `None` if the records are all equal.
    fn first_difference(&self, words: &[u64], mut depth: usize) -> Option<usize> {
        let first = self.key(*words.first()?);
        // The window doubles, so that no more is compared in vain than is then skipped.
        let mut window = 128;
        loop {
            let expected = &first[depth..first.len().min(depth + window)];
            let (mut shared, mut same_length) = (expected.len(), true);
            for &word in &words[1..] {
                let key = self.key(word);
                shared = common_prefix(&expected[..shared], &key[depth..]);
                same_length &= key.len() == first.len();
                if shared == 0 && !expected.is_empty() {
                    return Some(depth);
                }
            }
            depth += shared;
            if depth == first.len() && same_length {
                return None;
            }
            if shared < window {
                return Some(depth);
            }
            window *= 2;
        }
    }

    /// The first run of words that are equal but for their numbers, and whose keys go on.
    fn next_tie(&self, words: &[u64], group: Range<usize>) -> Option<Range<usize>> {
        let without_number = |word: u64| word >> self.number_bits;
        let goes_on = |word: u64| without_number(word) & ((1 << LENGTH_BITS) - 1) == self.step as u64;
        let ties = |pair: &[u64]| without_number(pair[0]) == without_number(pair[1]) && goes_on(pair[0]);
        let start = group.start + words[group.clone()].windows(2).position(ties)?;
        let tied = without_number(words[start]);
        Some(start..start + words[start..group.end].iter().take_while(|&&word| without_number(word) == tied).count())
    }

    fn write(&self, words: &[u64], output: &mut dyn Write) -> Result<()> {
        let mut staging = vec![0; STAGING_BYTES + PADDING_BYTES];
        let mut filled = 0;
        for &word in words {
            let (start, length) = self.records.place(self.number(word));
            if filled + length > STAGING_BYTES {
                output.write_all(&staging[..std::mem::take(&mut filled)])?;
                if length > STAGING_BYTES {
                    output.write_all(self.records.slice(start, length))?;
                    continue;
                }
            }
            self.records.copy_widely(start, length, &mut staging[filled..]);
            filled += length;
        }
        Ok(output.write_all(&staging[..filled])?)
    }

    #[inline]
    fn number(&self, word: u64) -> usize {
        (word & ((1 << self.number_bits) - 1)) as usize
    }

    #[inline]
    fn key(&self, word: u64) -> &[u8] {
        self.records.key(self.number(word))
    }
}
