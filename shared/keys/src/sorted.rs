//! The outcome of a sort: the keys' numbers in order.

use crate::Keys;
use crate::sort::{Sorter, number_in};
use gleaner_vector::Kernel;
use std::ops::Range;

pub struct Sorted<'a> {
    /// The words of equal keys differ only in their numbers.
    pub(crate) words: &'a mut [u64],
    pub(crate) number_bits: u32,
}

impl Sorted<'_> {
    pub fn numbers(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        self.words.iter().map(|&word| number_in(word, self.number_bits))
    }

    /// The number of the key that has this place in the order.
    #[inline]
    pub fn number(&self, place: usize) -> usize {
        number_in(self.words[place], self.number_bits)
    }

    /// The places of each run of equal keys. `keys` must be those that were sorted.
    pub fn groups(&self, keys: &impl Keys) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        std::iter::from_fn(move || self.group_at(keys, start).inspect(|group| start = group.end))
    }

    pub fn reverse(&mut self) {
        self.words.reverse();
    }

    /// Sorts each run of equal `keys` by the `others` of the same numbers. It then has no [`groups`](Self::groups).
    pub fn break_ties(&mut self, keys: &impl Keys, others: &impl Keys, reverse: bool, kernel: Kernel) {
        assert_eq!(keys.count(), others.count(), "each key needs another");
        let (sorter, mut start) = (Sorter::new(others), 0);
        while let Some(group) = self.group_at(keys, start) {
            start = group.end;
            if group.len() > 1 {
                let words = &mut self.words[group];
                sorter.sort(words, kernel);
                if reverse {
                    words.reverse();
                }
            }
        }
    }

    #[inline]
    fn group_at(&self, keys: &impl Keys, start: usize) -> Option<Range<usize>> {
        let (&first, rest) = self.words[start..].split_first()?;
        let key = |word: u64| keys.key(number_in(word, self.number_bits));
        let equal = rest.iter().take_while(|&&word| (word ^ first) >> self.number_bits == 0 && key(word) == key(first));
        Some(start..start + 1 + equal.count())
    }
}
