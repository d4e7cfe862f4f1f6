//! For each line of an unsorted input, how many with the same keys came before it.

use foldhash::HashMap;

/// Remembers one share of the keys, by their hashes.
pub struct Ranks {
    seen: HashMap<[u64; 2], u64>,
    share: u64,
    shares: u64,
    keys_max: usize,
}

impl Ranks {
    /// Just fewer than a table of 52 MB holds.
    pub const KEYS_MAX: usize = 1_800_000;

    /// `shares` is a power of two.
    pub fn new(share: u64, shares: u64, keys_max: usize) -> Self {
        Self { seen: HashMap::default(), share, shares, keys_max }
    }

    /// `None` if the key belongs to another share.
    pub fn next(&mut self, key_hash: [u64; 2]) -> Option<u64> {
        if key_hash[0] & (self.shares - 1) != self.share || self.has_overflowed() {
            return None;
        }
        Some(*self.seen.entry(key_hash).and_modify(|rank| *rank += 1).or_default())
    }

    pub fn has_overflowed(&self) -> bool {
        self.seen.len() > self.keys_max
    }
}
