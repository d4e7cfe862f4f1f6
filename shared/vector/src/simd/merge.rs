//! Merges two ascending runs.
//!
//! Each step has to wait for the one before to learn where to read, so the output is cut into stretches that are
//! merged side by side.

use super::lanes::{LANES_MAX, Lanes, outlined};
use super::leaf::sort_bitonic_lanes;
use super::shuffle::{reverse, transpose};
use super::unroll::unroll;
use crate::portable;

const STRETCHES: usize = 6;

pub fn merge<L: Lanes>(lanes: L, left: &[u64], right: &[u64], out: &mut [u64]) {
    let stretch_len = out.len() / (STRETCHES * L::COUNT) * L::COUNT;
    let (stretches, tail) = out.split_at_mut(STRETCHES * stretch_len);
    let rest = Cursor::after(left, right, stretches.len());
    portable::merge(&left[rest.left..], &right[rest.right..], tail);

    let mut cursors: [Cursor; STRETCHES] = std::array::from_fn(|index| Cursor::after(left, right, index * stretch_len));
    outlined!(
        lanes,
        for step in 0..stretch_len / L::COUNT {
            unroll!(PAIR < STRETCHES / 2 => {
                let a = cursors[2 * PAIR].take(lanes, left, right);
                let b = cursors[2 * PAIR + 1].take(lanes, left, right);
                let (a, b) = sort_bitonic_pair(lanes, a, b);
                // SAFETY: a stretch is a whole number of vectors, and this step is within both stretches.
                unsafe {
                    let to = stretches.as_mut_ptr().add(2 * PAIR * stretch_len + step * L::COUNT);
                    lanes.store(to, lanes.flip(a));
                    lanes.store(to.add(stretch_len), lanes.flip(b));
                }
            });
        }
    )
}

/// How many keys of each run are merged. Both runs are read as if `u64::MAX` followed them for ever.
struct Cursor {
    left: usize,
    right: usize,
}

impl Cursor {
    /// Where a merge stands once it has written `count` keys.
    fn after(left: &[u64], right: &[u64], count: usize) -> Self {
        let (mut fewest, mut most) = (count.saturating_sub(right.len()), count.min(left.len()));
        while fewest < most {
            let guess = fewest.midpoint(most);
            if left[guess] < right[count - guess - 1] {
                fewest = guess + 1;
            } else {
                most = guess;
            }
        }
        Self { left: fewest, right: count - fewest }
    }

    /// Takes the next vector of the output, flipped and in bitonic order.
    #[inline(always)]
    fn take<L: Lanes>(&mut self, lanes: L, left: &[u64], right: &[u64]) -> L::Vector {
        let (rising, other) = (peek(lanes, left, self.left), peek(lanes, right, self.right));
        let falling = lanes.shuffle(other, other, const { reverse(L::COUNT) });
        let from_left = usize::from(lanes.less(rising, falling)).count_ones() as usize;
        self.left += from_left;
        self.right += L::COUNT - from_left;
        lanes.min_max(rising, falling).0
    }
}

#[inline(always)]
fn peek<L: Lanes>(lanes: L, run: &[u64], position: usize) -> L::Vector {
    let keys = if position + L::COUNT <= run.len() {
        // SAFETY: a whole vector remains.
        unsafe { lanes.load(run.as_ptr().add(position)) }
    } else if position < run.len() {
        // SAFETY: no vector is longer than the array.
        unsafe { lanes.load(padded(&run[position..]).as_ptr()) }
    } else {
        lanes.splat(u64::MAX)
    };
    lanes.flip(keys)
}

#[inline(always)]
fn padded(keys: &[u64]) -> [u64; LANES_MAX] {
    std::array::from_fn(|lane| keys.get(lane).copied().unwrap_or(u64::MAX))
}

#[inline(always)]
fn sort_bitonic_pair<L: Lanes>(lanes: L, a: L::Vector, b: L::Vector) -> (L::Vector, L::Vector) {
    let first_halves = lanes.shuffle(a, b, const { transpose(L::COUNT, L::COUNT / 2, 0) });
    let second_halves = lanes.shuffle(a, b, const { transpose(L::COUNT, L::COUNT / 2, 1) });
    if const { L::COUNT == 8 } {
        sort_bitonic_lanes::<L, 8>(lanes, first_halves, second_halves)
    } else {
        sort_bitonic_lanes::<L, 4>(lanes, first_halves, second_halves)
    }
}
