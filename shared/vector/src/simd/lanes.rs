//! What the algorithms need from an instruction set.

use super::shuffle::Shuffle;

/// The most keys that any instruction set holds in a vector.
pub const LANES_MAX: usize = 8;

/// Operations on vectors of keys. A value of the type proves that the CPU has the instructions.
pub trait Lanes: Copy {
    type Vector: Copy;

    /// Keys in a vector: 4 or 8.
    const COUNT: usize;
    /// The most vectors that are worth sorting with one network.
    const LEAF_ROWS_MAX: usize;

    /// Calls `work` in a function of its own that is compiled for these instructions. See `outlined!`.
    fn outline<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat(self, key: u64) -> Self::Vector;

    /// # Safety
    ///
    /// `from` must be readable for `COUNT` keys.
    unsafe fn load(self, from: *const u64) -> Self::Vector;

    /// # Safety
    ///
    /// `to` must be writable for `COUNT` keys.
    unsafe fn store(self, to: *mut u64, keys: Self::Vector);

    /// Sets the first `count` lanes, at most `COUNT`, to `u64::MAX`.
    fn pad_first(self, keys: Self::Vector, count: usize) -> Self::Vector;

    /// Moves each key `count` lanes up. What fills the first lanes is unspecified.
    fn shift_up(self, keys: Self::Vector, count: usize) -> Self::Vector;

    /// Converts keys to the form that `less` and `min_max` compare, or back again.
    fn flip(self, keys: Self::Vector) -> Self::Vector;

    /// A bit for each lane in which `a` is less than `b`. Both must be flipped.
    fn less(self, a: Self::Vector, b: Self::Vector) -> u8;

    /// The lesser and the greater key of each lane. Both must be flipped.
    fn min_max(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);

    /// Moves the lanes whose bit is set ahead of the others. Both groups keep their order.
    fn pack(self, keys: Self::Vector, chosen: u8) -> Self::Vector;

    /// Picks lanes from two vectors. The shuffle must be a constant for this to be fast.
    fn shuffle(self, a: Self::Vector, b: Self::Vector, shuffle: Shuffle) -> Self::Vector;

    /// Asks for a cache line. Any address will do.
    fn prefetch(self, address: *const u64);
}

/// Evaluates an expression in a function of its own, with the instructions of `$lanes` enabled.
macro_rules! outlined {
    ($lanes:expr, $work:expr) => {
        $lanes.outline(
            #[inline(always)]
            move || $work,
        )
    };
}

pub(super) use outlined;
