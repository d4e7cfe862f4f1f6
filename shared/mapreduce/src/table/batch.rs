//! Keys that are hashed together, so that their slots can be fetched from memory at the same time.

use super::tag::Tag;
use foldhash::fast::RandomState;
use gleaner_vector::Span;
use std::hash::{BuildHasher, Hasher};

#[derive(Clone, Copy, Default)]
pub struct Lookup {
    /// Only a short key has one yet.
    pub tag: Tag,
    pub hash: u32,
    /// The key's place in its batch.
    pub number: u32,
}

/// Short and long keys are looked up apart, because a branch between them would often be mispredicted.
pub struct Batch {
    short: [Lookup; Self::KEYS_MAX],
    long: [Lookup; Self::KEYS_MAX],
}

impl Batch {
    pub const KEYS_MAX: usize = 1024;

    pub fn new() -> Self {
        Self { short: [Lookup::default(); _], long: [Lookup::default(); _] }
    }

    /// Gives the short keys and the long ones, and calls `prefetch` with each hash.
    #[inline]
    pub fn hash(
        &mut self,
        text: &[u8],
        spans: &[Span],
        hasher: &RandomState,
        prefetch: impl Fn(u32),
    ) -> [&mut [Lookup]; 2] {
        let (mut shorts, mut longs) = (0, 0);
        for (&[start, end], number) in spans.iter().zip(0..) {
            let length = (end - start) as usize;
            let tag = Tag::short(text, start as usize, length);
            let hash = tag.hash_as_short(hasher);
            prefetch(hash);
            self.short[shorts % Self::KEYS_MAX] = Lookup { tag, hash, number };
            self.long[longs % Self::KEYS_MAX].number = number;
            let is_long = length > Tag::SHORT_BYTES_MAX;
            (shorts, longs) = (shorts + usize::from(!is_long), longs + usize::from(is_long));
        }
        for lookup in &mut self.long[..longs] {
            let mut state = hasher.build_hasher();
            state.write(bytes_of(text, spans[lookup.number as usize]));
            lookup.hash = state.finish() as u32;
            prefetch(lookup.hash);
        }
        [&mut self.short[..shorts], &mut self.long[..longs]]
    }
}

#[inline]
pub fn bytes_of(text: &[u8], [start, end]: Span) -> &[u8] {
    &text[start as usize..end as usize]
}
