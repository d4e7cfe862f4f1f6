//! The set of markings found so far. A state is a marking's number, in order of discovery.

use super::Stop;
use super::index::Index;
use super::packing::Packing;
use foldhash::quality::FixedState;
use std::hash::{BuildHasher, Hasher};

pub struct Markings {
    pub packing: Packing,
    pub index: Index,
    len: usize,
    words: Vec<u64>,
}

impl Markings {
    pub fn starting_with(initial: &[u64], has_many: bool) -> Self {
        let counts = [initial.iter().copied().enumerate()].into_iter();
        Self::of(counts, Packing::fitting(initial, has_many)).ok().expect("there is memory for one marking")
    }

    pub fn repacked(&self, packing: Packing) -> Result<Self, Stop> {
        Self::of((0..self.len).map(|state| self.counts(state)), packing)
    }

    fn of(
        markings: impl ExactSizeIterator<Item = impl Iterator<Item = (usize, u64)>>,
        packing: Packing,
    ) -> Result<Self, Stop> {
        let index = Index::with_room_for(markings.len()).ok_or(Stop::Memory { states: markings.len() })?;
        let mut packed = vec![0; packing.words()];
        let mut set = Self { packing, index, len: 0, words: Vec::new() };
        for counts in markings {
            set.packing.pack(counts, &mut packed);
            set.insert(&packed)?;
        }
        Ok(set)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes_with(&self, packing: &Packing) -> usize {
        self.len * (packing.words() * size_of::<u64>() + Index::STATE_BYTES)
    }

    #[inline]
    pub fn packed(&self, state: usize) -> &[u64] {
        &self.words[state * self.packing.words()..][..self.packing.words()]
    }

    pub fn tokens(&self, state: usize, place: usize) -> u64 {
        self.packing.get(self.packed(state), place)
    }

    /// The places that hold tokens, with their counts.
    pub fn counts(&self, state: usize) -> impl Iterator<Item = (usize, u64)> {
        self.packing.unpack(self.packed(state))
    }

    #[inline]
    pub fn find(&self, marking: &[u64], hash: u32) -> Option<u32> {
        // Comparing slices with `==` calls `memcmp`, which is slow for a word or two.
        self.index.find(hash, |state| self.packed(state).iter().zip(marking).all(|(a, b)| a == b))
    }

    /// The marking is not in the set yet.
    pub fn insert(&mut self, marking: &[u64]) -> Result<u32, Stop> {
        let state = self.len as u32;
        self.index.insert(hash(marking), state).ok_or(Stop::Memory { states: self.len })?;
        self.words.extend_from_slice(marking);
        self.len += 1;
        Ok(state)
    }
}

#[inline]
pub fn hash(marking: &[u64]) -> u32 {
    let mut hasher = FixedState::default().build_hasher();
    marking.iter().for_each(|&word| hasher.write_u64(word));
    hasher.finish() as u32
}
