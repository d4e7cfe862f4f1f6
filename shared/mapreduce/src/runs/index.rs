//! Sorting pairs that lie in memory, by an index that is built behind them.

use super::format::Place;
use super::{Order, PADDING_BYTES};
use crate::prefetch::{prefetch, prefetch_wide};
use anyhow::Result;
use gleaner_keys::Keys;
use gleaner_vector::Kernel;

/// How many pairs ahead an offset is prefetched. Its pair is prefetched at half of that.
const LOOKAHEAD: usize = 32;

/// The memory that pairs need together with their index, which has a word to sort and an offset for each.
#[inline]
pub fn bytes_needed(pair_bytes: usize, count: usize) -> usize {
    pair_bytes + PADDING_BYTES + align_of::<u64>() + count * (size_of::<u64>() + size_of::<u32>())
}

/// Calls `visit` with the key and value of each of the pairs at the start of `memory`, in order.
pub fn visit_in_order(
    memory: &mut [u8],
    pair_bytes: usize,
    count: usize,
    order: Order,
    mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
) -> Result<()> {
    if count == 0 {
        return Ok(());
    }
    let (bytes, index) = memory.split_at_mut((pair_bytes + PADDING_BYTES).next_multiple_of(align_of::<u64>()));
    let (words, offsets) = index.split_at_mut(count * size_of::<u64>());
    let pairs = Pairs::index(bytes, bytemuck::cast_slice_mut(&mut offsets[..count * size_of::<u32>()]));
    let words: &mut [u64] = bytemuck::cast_slice_mut(words);
    if order.custom.is_none() {
        let sorted = gleaner_keys::sort(&pairs, words, Kernel::available()[0]);
        return pairs.visit(|place| sorted.number(place), &mut visit);
    }
    words.iter_mut().zip(0..).for_each(|(word, number)| *word = number);
    let key = |word: &u64| pairs.key(*word as usize);
    words.sort_unstable_by(|left, right| order.compare(key(left), key(right)).then(left.cmp(right)));
    pairs.visit(|place| words[place] as usize, &mut visit)
}

struct Pairs<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
}

impl<'a> Pairs<'a> {
    fn index(bytes: &'a [u8], offsets: &'a mut [u32]) -> Self {
        let mut start = 0;
        for offset in offsets.iter_mut() {
            *offset = start as u32;
            start = Place::parse(bytes, start).expect("the collector wrote it").end;
        }
        Self { bytes, offsets }
    }

    #[inline]
    fn place(&self, number: usize) -> Place {
        Place::parse(self.bytes, self.offsets[number] as usize).expect("the collector wrote it")
    }

    fn visit(
        &self,
        number_at: impl Fn(usize) -> usize,
        visit: &mut impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        for place in 0..self.count() {
            if place + LOOKAHEAD < self.count() {
                prefetch(self.offsets, number_at(place + LOOKAHEAD));
                prefetch_wide(self.bytes, self.offsets[number_at(place + LOOKAHEAD / 2)] as usize);
            }
            let (key, value) = self.place(number_at(place)).pair(self.bytes);
            visit(key, value)?;
        }
        Ok(())
    }
}

impl Keys for Pairs<'_> {
    #[inline]
    fn count(&self) -> usize {
        self.offsets.len()
    }

    #[inline(always)]
    fn key(&self, number: usize) -> &[u8] {
        &self.bytes[self.place(number).key()]
    }

    #[inline]
    fn peek<const WIDTH: usize>(&self, number: usize, depth: usize) -> ([u8; WIDTH], usize) {
        let key = self.place(number).key();
        (*self.bytes[key.start + depth..].first_chunk().expect("the pairs are padded"), key.len() - depth)
    }
}
