//! The set of markings found so far. A state is a marking's number, in order of discovery.

use super::packing::Packing;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use std::hash::{BuildHasher, Hasher};

/// The index takes 5 bytes a slot, and holds both its old slots and twice as many while it grows.
const INDEX_BYTES: usize = 18;

pub struct Markings {
    pub packing: Packing,
    width: usize,
    words: Vec<u64>,
    index: HashTable<u32>,
}

impl Markings {
    pub fn starting_with(initial: &[u64], has_many: bool) -> Self {
        let mut markings = Self::empty(Packing::fitting(initial, has_many), 1);
        let mut packed = vec![0; markings.width];
        markings.packing.pack(initial.iter().copied().enumerate(), &mut packed);
        markings.insert(&packed);
        markings
    }

    fn empty(packing: Packing, capacity: usize) -> Self {
        Self { width: packing.words(), packing, words: Vec::new(), index: HashTable::with_capacity(capacity) }
    }

    pub fn repacked(&self, packing: Packing) -> Self {
        let mut markings = Self::empty(packing, self.len());
        let mut packed = vec![0; markings.width];
        for state in 0..self.len() {
            markings.packing.pack(self.counts(state), &mut packed);
            markings.insert(&packed);
        }
        markings
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn bytes_with(&self, packing: &Packing) -> usize {
        self.len() * (packing.words() * size_of::<u64>() + INDEX_BYTES)
    }

    #[inline]
    pub fn packed(&self, state: usize) -> &[u64] {
        &self.words[state * self.width..][..self.width]
    }

    pub fn tokens(&self, state: usize, place: usize) -> u64 {
        self.packing.get(self.packed(state), place)
    }

    /// The places that hold tokens, with their counts.
    pub fn counts(&self, state: usize) -> impl Iterator<Item = (usize, u64)> {
        self.packing.unpack(self.packed(state))
    }

    #[inline]
    pub fn find(&self, marking: &[u64]) -> Option<u32> {
        // Comparing slices with `==` calls `memcmp`, which is slow for a word or two.
        let is_same = |&state: &u32| self.packed(state as usize).iter().zip(marking).all(|(a, b)| a == b);
        self.index.find(hash(marking), is_same).copied()
    }

    /// The marking is not in the set yet.
    pub fn insert(&mut self, marking: &[u64]) -> u32 {
        let state = self.len() as u32;
        self.words.extend_from_slice(marking);
        let rehash = |&state: &u32| hash(&self.words[state as usize * self.width..][..self.width]);
        self.index.insert_unique(hash(marking), state, rehash);
        state
    }
}

#[inline]
fn hash(marking: &[u64]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    marking.iter().for_each(|&word| hasher.write_u64(word));
    hasher.finish()
}
