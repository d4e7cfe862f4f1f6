//! A marking as a few 64-bit words, with as many bits for each place as it has needed so far.

use crate::rule::MANY;
use std::cmp::Reverse;

/// Adding any weight to this still fits 64 bits.
pub const COUNT_MAX: u64 = i64::MAX as u64;
const WORD_BITS: u32 = u64::BITS;

pub struct Packing {
    fields: Vec<Field>,
    place_at_bit: Vec<u32>,
    /// A field of all ones stands for [`MANY`].
    has_many: bool,
}

#[derive(Clone, Copy, Default)]
struct Field {
    word: u32,
    shift: u32,
    mask: u64,
    most: u64,
}

/// A count that does not fit its place's field.
pub struct Overflow {
    pub place: usize,
    pub tokens: u64,
}

impl Packing {
    pub fn fitting(marking: &[u64], has_many: bool) -> Self {
        Self::new(marking.iter().map(|&tokens| bits_for(tokens, has_many)).collect(), has_many)
    }

    /// With `all_narrower`, every field gets at least the room that this one needs.
    pub fn widened(&self, overflow: &Overflow, all_narrower: bool) -> Self {
        let needed = bits_for(overflow.tokens, self.has_many);
        let width = |(place, field): (usize, &Field)| {
            field.mask.count_ones().max(if all_narrower || place == overflow.place { needed } else { 0 })
        };
        Self::new(self.fields.iter().enumerate().map(width).collect(), self.has_many)
    }

    /// Widths are powers of two, so with the widest first no field straddles two words.
    fn new(widths: Vec<u32>, has_many: bool) -> Self {
        let mut order: Vec<_> = (0..widths.len()).collect();
        order.sort_by_key(|&place| Reverse(widths[place]));
        let (mut fields, mut place_at_bit) = (vec![Field::default(); widths.len()], Vec::new());
        for place in order {
            let (bit, mask) = (place_at_bit.len() as u32, u64::MAX >> (WORD_BITS - widths[place]));
            let most = COUNT_MAX.min(mask - u64::from(has_many));
            fields[place] = Field { word: bit / WORD_BITS, shift: bit % WORD_BITS, mask, most };
            place_at_bit.resize((bit + widths[place]) as usize, place as u32);
        }
        Self { fields, place_at_bit, has_many }
    }

    pub fn words(&self) -> usize {
        self.place_at_bit.len().div_ceil(WORD_BITS as usize).max(1)
    }

    #[inline]
    pub fn get(&self, marking: &[u64], place: usize) -> u64 {
        let field = self.fields[place];
        let tokens = marking[field.word as usize] >> field.shift & field.mask;
        if tokens > field.most { MANY } else { tokens }
    }

    #[inline]
    pub fn set(&self, marking: &mut [u64], place: usize, tokens: u64) -> Result<(), Overflow> {
        let field = self.fields[place];
        if tokens > field.most {
            return Err(Overflow { place, tokens });
        }
        let word = &mut marking[field.word as usize];
        *word = *word & !(field.mask << field.shift) | tokens << field.shift;
        Ok(())
    }

    pub fn set_many(&self, marking: &mut [u64], place: usize) {
        let field = self.fields[place];
        marking[field.word as usize] |= field.mask << field.shift;
    }

    /// The places that have a bit set in these words. Empty places cost next to nothing.
    #[inline]
    pub fn places_in(&self, words: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
        let mut words = words.enumerate();
        let (mut index, mut bits) = (0, 0);
        std::iter::from_fn(move || {
            if bits == 0 {
                (index, bits) = words.find(|&(_, word)| word != 0)?;
            }
            let place = self.place_at_bit[index * WORD_BITS as usize + bits.trailing_zeros() as usize] as usize;
            bits &= !(self.fields[place].mask << self.fields[place].shift);
            Some(place)
        })
    }

    /// The counts are known to fit.
    pub fn pack(&self, counts: impl Iterator<Item = (usize, u64)>, marking: &mut [u64]) {
        marking.fill(0);
        for (place, tokens) in counts {
            match tokens {
                MANY => self.set_many(marking, place),
                _ => assert!(self.set(marking, place, tokens).is_ok(), "a field is too narrow"),
            }
        }
    }

    /// The places that hold tokens, with their counts.
    pub fn unpack(&self, marking: &[u64]) -> impl Iterator<Item = (usize, u64)> {
        self.places_in(marking.iter().copied()).map(|place| (place, self.get(marking, place)))
    }
}

fn bits_for(tokens: u64, has_many: bool) -> u32 {
    (WORD_BITS - (tokens + u64::from(has_many)).leading_zeros()).next_power_of_two()
}
