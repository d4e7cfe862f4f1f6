//! What a merge compares in place of keys.

/// A run's key in hand, as a number that settles most matches. From the top: the first bytes of the key, its length
/// up to [`Self::LONG`], and two bytes for the run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u128);

impl Rank {
    const KEY_BYTES: usize = 13;
    const LONG: usize = Self::KEY_BYTES + 1;
    pub const END: Self = Self(u128::MAX);

    #[inline]
    pub fn new(padded_key: &[u8], length: usize, run: usize) -> Self {
        let bytes = u128::from_be_bytes(*padded_key.first_chunk().expect("memory is padded"));
        let prefix = bytes & !(u128::MAX >> (8 * length.min(Self::KEY_BYTES)));
        Self(prefix | (length.min(Self::LONG) << 16 | run) as u128)
    }

    #[inline]
    pub fn unknown(run: usize) -> Self {
        Self((Self::LONG << 16 | run) as u128)
    }

    #[inline]
    pub fn run(self) -> usize {
        usize::from(self.0 as u16)
    }

    /// Written as one test, because short keys are often equal and a branch on that would be mispredicted.
    #[inline]
    pub fn decides_against(self, other: Self) -> bool {
        let difference = self.0 ^ other.0;
        let short = (self.0 >> 16) as u8 ^ Self::LONG as u8;
        (difference >> 64) as u64 | (difference as u64) >> 16 | u64::from(short) != 0
    }

    /// The lesser and the greater. It is done with the borrow of a subtraction, because any choice between such wide
    /// numbers is compiled to a branch, which is mispredicted half of the time.
    #[inline]
    pub fn in_order_with(self, other: Self) -> (Self, Self) {
        let differing = self.0 ^ other.0;
        let borrows = differing & self.0 | !differing & other.0.wrapping_sub(self.0);
        let swap = differing & (borrows as i128 >> 127) as u128;
        (Self(self.0 ^ swap), Self(other.0 ^ swap))
    }
}
