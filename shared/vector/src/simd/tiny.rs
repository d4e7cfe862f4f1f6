//! Sorts a handful of keys in ordinary registers, which is quicker than getting them into vectors.

use std::hint::select_unpredictable;

use super::lanes::LANES_MAX;
use super::network::Network;
use super::unroll::unroll;

/// Longer runs fill a vector of any width.
pub const CAPACITY: usize = LANES_MAX;

/// # Safety
///
/// `from` must be readable and `to` writable for `len` keys, at most `CAPACITY`. They may overlap.
#[inline]
pub unsafe fn sort_into(from: *const u64, to: *mut u64, len: usize) {
    // SAFETY: there is at least one key, and the caller vouches for the memory.
    unsafe {
        match len {
            0 => {}
            1..=4 => sort_padded::<4>(from, to, len),
            _ => sort_padded::<CAPACITY>(from, to, len),
        }
    }
}

/// Pads the keys to `SLOTS` rather than branch on their number.
///
/// # Safety
///
/// `from` must be readable and `to` writable for `len` keys, at least one.
#[inline(always)]
unsafe fn sort_padded<const SLOTS: usize>(from: *const u64, to: *mut u64, len: usize) {
    let mut keys = [0; SLOTS];
    for (slot, key) in keys.iter_mut().enumerate() {
        // SAFETY: the index is below `len`.
        *key = select_unpredictable(slot < len, unsafe { from.add(slot.min(len - 1)).read() }, u64::MAX);
    }
    unroll!(PAIR < Network::sorter(SLOTS).len => {
        let (low, high) = const { Network::sorter(SLOTS).pair(PAIR) };
        (keys[low], keys[high]) = (keys[low].min(keys[high]), keys[low].max(keys[high]));
    });
    // Backwards, so that the last key overwrites the padding.
    for (slot, key) in keys.into_iter().enumerate().rev() {
        // SAFETY: the index is below `len`.
        unsafe { to.add(slot.min(len - 1)).write(key) };
    }
}
