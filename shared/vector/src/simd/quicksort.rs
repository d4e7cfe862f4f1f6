//! Quicksort in three tiers: in place, then back and forth through a buffer on the stack, then in registers.

use std::mem::MaybeUninit;
use std::slice;

use super::lanes::{Lanes, outlined};
use super::leaf;
use super::partition::{partition, partition_into};
use super::pivot::estimate_median;

/// The buffer and the keys that it serves fit the first-level cache together.
const BUFFER_LEN: usize = 1024;

#[inline(always)]
pub fn sort<L: Lanes>(lanes: L, keys: &mut [u64]) {
    match keys {
        [] | [_] => {}
        [a, b] => (*a, *b) = (*a.min(b), *a.max(b)),
        _ if keys.len() <= leaf::capacity::<L>() => leaf::sort(lanes, keys),
        _ => sort_in_place(lanes, keys, Part::whole(keys.len())),
    }
}

fn sort_in_place<L: Lanes>(lanes: L, keys: &mut [u64], part: Part) {
    if keys.len() <= BUFFER_LEN {
        return sort_short(lanes, keys, part);
    }
    // The scan stops at once on disordered keys, and saves splitting keys that are all equal.
    if part.is_one_value() || keys.is_sorted() {
        return;
    }
    if part.splits_left == 0 {
        return keys.sort_unstable();
    }
    let pivot = part.pivot(lanes, keys);
    let low_count = partition(lanes, keys, pivot);
    let (low_part, high_part) = part.split(pivot, low_count, keys.len());
    let (low, high) = keys.split_at_mut(low_count);
    sort_in_place(lanes, low, low_part);
    sort_in_place(lanes, high, high_part);
}

/// Never inlined, so that the buffer is not part of every frame of the recursion.
#[inline(never)]
fn sort_short<L: Lanes>(lanes: L, keys: &mut [u64], part: Part) {
    assert!(keys.len() <= BUFFER_LEN);
    let mut buffer = MaybeUninit::<[u64; BUFFER_LEN]>::uninit();
    let home = keys.as_mut_ptr();
    // SAFETY: the slice and the buffer are distinct, and both have room for the keys.
    unsafe { sort_through(lanes, home, buffer.as_mut_ptr().cast(), home, keys.len(), part) }
}

/// Sorts the keys at `from` into `home`. Partitioning from one place into another has less to set up than in place.
///
/// # Safety
///
/// `from` must hold `len` keys and `spare` have room for as many. Both must be writable, they must not overlap, and
/// `home` must be one of them.
#[inline(always)]
unsafe fn sort_through<L: Lanes>(lanes: L, from: *mut u64, spare: *mut u64, home: *mut u64, len: usize, part: Part) {
    // SAFETY: the caller's promises cover every call, and more keys than a leaf holds are enough to partition.
    unsafe {
        if len <= leaf::capacity::<L>() {
            leaf::sort_into(lanes, from, home, len);
        } else {
            split_through(lanes, from, spare, home, len, part);
        }
    }
}

/// # Safety
///
/// As for `sort_through`, and there must be at least two vectors of keys.
unsafe fn split_through<L: Lanes>(lanes: L, from: *mut u64, spare: *mut u64, home: *mut u64, len: usize, part: Part) {
    // SAFETY: the partition fills `spare` and frees `from`, so the two swap roles, and each side keeps to its own
    // range of both.
    outlined!(lanes, unsafe {
        if part.is_one_value() {
            return home.copy_from(from, len);
        }
        if part.splits_left == 0 {
            home.copy_from(from, len);
            return slice::from_raw_parts_mut(home, len).sort_unstable();
        }
        let pivot = part.pivot(lanes, slice::from_raw_parts(from, len));
        let low_count = partition_into(lanes, from, spare, len, pivot);
        let (low, high) = part.split(pivot, low_count, len);
        sort_through(lanes, spare, from, home, low_count, low);
        sort_through(lanes, spare.add(low_count), from.add(low_count), home.add(low_count), len - low_count, high);
    })
}

/// What earlier splits have shown about some keys.
#[derive(Clone, Copy)]
struct Part {
    /// No key is below this.
    floor: u64,
    /// No key is above this.
    ceiling: u64,
    /// The keys seem evenly spread between the bounds.
    is_even: bool,
    /// Bounds both the running time and the depth of the recursion when pivots keep turning out badly.
    splits_left: u32,
}

impl Part {
    fn whole(len: usize) -> Self {
        Self { floor: 0, ceiling: u64::MAX, is_even: false, splits_left: 2 * len.ilog2() }
    }

    #[inline(always)]
    fn is_one_value(self) -> bool {
        self.floor == self.ceiling
    }

    /// A pivot above the floor and not above the ceiling, so that both sides get narrower bounds.
    #[inline(always)]
    fn pivot<L: Lanes>(self, lanes: L, keys: &[u64]) -> u64 {
        // Halving the bounds of evenly spread keys is both cheaper and more exact than a sample.
        let middle = if self.is_even { self.floor.midpoint(self.ceiling) } else { estimate_median(lanes, keys) };
        // A median at the floor is a much repeated key. Splitting just above it finishes all of its copies.
        middle.max(self.floor + 1)
    }

    #[inline(always)]
    fn split(self, pivot: u64, low_count: usize, len: usize) -> (Self, Self) {
        let is_even =
            is_central(pivot - self.floor, self.ceiling - self.floor) & is_central(low_count as u64, len as u64);
        let side = Self { is_even, splits_left: self.splits_left - 1, ..self };
        (Self { ceiling: pivot - 1, ..side }, Self { floor: pivot, ..side })
    }
}

#[inline(always)]
fn is_central(position: u64, total: u64) -> bool {
    position.abs_diff(total / 2) <= total / 12
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Avx2, Avx512};

    #[test]
    fn the_fallback_finishes_when_splits_run_out() {
        if let Some(lanes) = Avx512::detect() {
            sort_with_few_splits(lanes);
        }
        if let Some(lanes) = Avx2::detect() {
            sort_with_few_splits(lanes);
        }
    }

    /// The limits run out in place, and on both sides of the buffer.
    fn sort_with_few_splits<L: Lanes>(lanes: L) {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [BUFFER_LEN, 20 * BUFFER_LEN] {
            for splits_left in 0..8 {
                let mut keys: Vec<u64> = (0..len).map(|_| rng.u64(..)).collect();
                let mut expected = keys.clone();
                expected.sort_unstable();
                sort_in_place(lanes, &mut keys, Part { splits_left, ..Part::whole(len) });
                assert!(keys == expected, "{len} keys, {splits_left} splits");
            }
        }
    }
}
