//! Sorting byte strings with the kernel for numbers.
//!
//! A key stands in as one word: a few of its bytes, how many of them are real, and its number.
//! The words are sorted, and keys that tie are sorted again by their next bytes.

use crate::{Keys, Sorted, common_prefix};
use gleaner_vector::Kernel;
use std::ops::Range;

const LENGTH_BITS: u32 = 3;

/// Equal keys stay in the order of their numbers. `words` is room for one word for each key; its values are ignored.
pub fn sort<'a>(keys: &impl Keys, words: &'a mut [u64], kernel: Kernel) -> Sorted<'a> {
    assert_eq!(words.len(), keys.count(), "each key needs one word");
    words.iter_mut().zip(0..).for_each(|(word, number)| *word = number);
    let sorter = Sorter::new(keys);
    sorter.sort(words, kernel);
    Sorted { words, number_bits: sorter.number_bits }
}

#[inline]
pub(crate) fn number_in(word: u64, number_bits: u32) -> usize {
    (word & ((1 << number_bits) - 1)) as usize
}

pub(crate) struct Sorter<'a, K> {
    keys: &'a K,
    number_bits: u32,
    /// The bytes of key in a word.
    step: usize,
}

impl<'a, K: Keys> Sorter<'a, K> {
    pub fn new(keys: &'a K) -> Self {
        let number_bits = keys.count().next_power_of_two().trailing_zeros();
        Self { keys, number_bits, step: ((64 - LENGTH_BITS - number_bits) / 8) as usize }
    }

    /// The words may stand for any of the keys, in rising order of their numbers.
    pub fn sort(&self, words: &mut [u64], kernel: Kernel) {
        // Groups of keys that agree on their first `depth` bytes, and have been sorted by the next step.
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

    /// Sorts by the first step of bytes on which the keys differ, and returns its depth if ties may remain.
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
            let (bytes, remaining) = self.keys.peek::<8>(number, depth);
            let real = remaining.min(self.step);
            let prefix = u64::from_be_bytes(bytes) & !(u64::MAX >> (8 * real));
            *word = prefix | (real as u64) << self.number_bits | number as u64;
        }
        kernel.sort(words);
        Some(depth)
    }

    /// `None` if the keys are all equal.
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

    #[inline]
    fn number(&self, word: u64) -> usize {
        number_in(word, self.number_bits)
    }

    #[inline]
    fn key(&self, word: u64) -> &[u8] {
        self.keys.key(self.number(word))
    }
}
