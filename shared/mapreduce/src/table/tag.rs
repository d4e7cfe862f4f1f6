//! What stands for a key in a slot.

use foldhash::fast::RandomState;
use std::hash::BuildHasher;
use std::ops::Range;

/// A short key's bytes, zeros, and its length in the last byte.
/// For a long key: its hash, its length, where its bytes are kept, and [`Self::LONG`] in the last byte.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tag([u64; 2]);

impl Tag {
    pub const SHORT_BYTES_MAX: usize = 15;
    const LONG: u64 = 0xff;

    /// Of no meaning if the key is long.
    #[inline]
    pub fn short(text: &[u8], start: usize, length: usize) -> Self {
        static MASKS: [u128; 16] = {
            let (mut masks, mut length) = ([0; 16], 0);
            while length < masks.len() {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let length = length % MASKS.len();
        let bytes = match text.get(start..start + 16) {
            Some(bytes) => u128::from_le_bytes(bytes.try_into().expect("it has 16 bytes")),
            None => padded(&text[start..start + length]),
        } & MASKS[length];
        Self([bytes as u64, (bytes >> 64) as u64 | (length as u64) << 56])
    }

    #[inline]
    pub fn long(hash: u32, place: Range<usize>) -> Self {
        Self([u64::from(hash) | (place.len() as u64) << 32, place.start as u64 | Self::LONG << 56])
    }

    #[inline]
    pub fn hash_as_short(self, hasher: &RandomState) -> u32 {
        hasher.hash_one(self.number()) as u32
    }

    #[inline]
    pub fn hash(self, hasher: &RandomState) -> u32 {
        if self.long_place().is_some() { self.0[0] as u32 } else { self.hash_as_short(hasher) }
    }

    #[inline]
    pub fn is_long_key(self, hash: u32, key: &[u8], long_keys: &[u8]) -> bool {
        self.0[0] as u32 == hash && self.long_place().is_some_and(|place| long_keys[place] == *key)
    }

    /// Where the key's bytes are likely to be if it has this hash, and otherwise 0.
    #[inline]
    pub fn long_start_if_hash(self, hash: u32) -> usize {
        std::hint::select_unpredictable(self.0[0] as u32 == hash, self.0[1] as u32 as usize, 0)
    }

    #[inline]
    pub fn with_key<T>(self, long_keys: &[u8], use_key: impl FnOnce(&[u8]) -> T) -> T {
        let bytes = self.number().to_le_bytes();
        use_key(self.long_place().map_or_else(|| &bytes[..usize::from(bytes[15])], |place| &long_keys[place]))
    }

    #[inline]
    fn long_place(self) -> Option<Range<usize>> {
        let start = self.0[1] as u32 as usize;
        (self.0[1] >> 56 == Self::LONG).then(|| start..start + (self.0[0] >> 32) as usize)
    }

    #[inline]
    fn number(self) -> u128 {
        u128::from(self.0[0]) | u128::from(self.0[1]) << 64
    }
}

#[cold]
fn padded(key: &[u8]) -> u128 {
    key.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}
