//! Splits keys around a pivot, a vector at a time.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use super::lanes::{LANES_MAX, Lanes, outlined};
use super::unroll::unroll;
use crate::portable;

/// Vectors read at once. The next read waits for their counts, and a long block hides the wait.
const BLOCK_ROWS: usize = 16;
const KEYS_PER_CACHE_LINE: usize = 8;
/// How far ahead of the reads, in keys, memory is requested. The CPU's own prefetcher loses track of the two ends.
const PREFETCH_DISTANCE: usize = 512;

/// Moves the keys below `pivot` to the front and returns their count.
pub fn partition<L: Lanes>(lanes: L, keys: &mut [u64], pivot: u64) -> usize {
    if keys.len() < 3 * BLOCK_ROWS * L::COUNT {
        return portable::partition(keys, pivot);
    }
    // SAFETY: there are at least three blocks of keys.
    outlined!(lanes, unsafe { partition_blocks(lanes, keys, pivot) })
}

/// Copies the keys below `pivot` to the front of `to` and the others to its back, and returns the count of the former.
///
/// # Safety
///
/// `from` must be readable and `to` writable for `len` keys, at least two vectors of them. They must not overlap.
#[inline(always)]
pub unsafe fn partition_into<L: Lanes>(lanes: L, from: *const u64, to: *mut u64, len: usize, pivot: u64) -> usize {
    let mut gap = Gap::new(lanes, to, len, pivot);
    // SAFETY: the caller's promises are those that `fill` asks for.
    unsafe { gap.fill(from, len) };
    gap.low_count
}

/// Sets a block aside from each end to make room, then reads each block from the end that has less room left.
///
/// # Safety
///
/// There must be at least three blocks of keys.
#[inline(always)]
unsafe fn partition_blocks<L: Lanes>(lanes: L, keys: &mut [u64], pivot: u64) -> usize {
    let (start, len, block) = (keys.as_mut_ptr(), keys.len(), BLOCK_ROWS * L::COUNT);
    let mut aside = MaybeUninit::<[u64; 3 * BLOCK_ROWS * LANES_MAX]>::uninit();
    let aside = aside.as_mut_ptr().cast::<u64>();
    let mut gap = Gap::new(lanes, start, len, pivot);
    // The front also gives up the odd keys, so that whole blocks remain.
    let (mut front, mut back) = (block + len % block, len - block);

    // SAFETY: `front..back` is unread and a whole number of blocks, and every read is within it. The room on its two
    // sides adds up to at least two blocks, and the front is read only when it has less than one. After a read each
    // side therefore has room for a whole block. At the end the gap is exactly as long as the keys set aside.
    unsafe {
        aside.copy_from_nonoverlapping(start.add(back), block);
        aside.add(block).copy_from_nonoverlapping(start, 2 * block);
        while front < back {
            let from_front = front - gap.low_count < block;
            let from = start.add(select_unpredictable(from_front, front, back - block));
            let step = select_unpredictable(from_front, block, 0);
            front += step;
            back -= block - step;

            let ahead = from.wrapping_add(select_unpredictable(
                from_front,
                PREFETCH_DISTANCE,
                PREFETCH_DISTANCE.wrapping_neg(),
            ));
            let mut rows = [lanes.splat(0); BLOCK_ROWS];
            unroll!(ROW < BLOCK_ROWS => { rows[ROW] = lanes.load(from.add(ROW * L::COUNT)) });
            unroll!(LINE < BLOCK_ROWS * L::COUNT / KEYS_PER_CACHE_LINE => {
                lanes.prefetch(ahead.wrapping_add(LINE * KEYS_PER_CACHE_LINE));
            });
            unroll!(ROW < BLOCK_ROWS => { gap.push(rows[ROW]) });
        }
        gap.fill(aside, 2 * block + len % block);
    }
    gap.low_count
}

/// The unwritten middle of the output, between the low keys and the high keys written so far.
///
/// A vector is packed with its low keys first and stored whole at both edges. Each edge then moves past the keys that
/// belong to it, and later stores overwrite the rest.
struct Gap<L: Lanes> {
    lanes: L,
    flipped_pivot: L::Vector,
    start: *mut u64,
    low_count: usize,
    /// The gap ends `low_count` keys after this, so that one addition moves both edges.
    end_base: *mut u64,
}

impl<L: Lanes> Gap<L> {
    #[inline(always)]
    fn new(lanes: L, start: *mut u64, len: usize, pivot: u64) -> Self {
        let flipped_pivot = lanes.flip(lanes.splat(pivot));
        Self { lanes, flipped_pivot, start, low_count: 0, end_base: start.wrapping_add(len) }
    }

    /// # Safety
    ///
    /// The gap must be writable and exactly `len` keys long, at least two vectors. `from` must be readable for as
    /// many keys and lie outside it.
    #[inline(always)]
    unsafe fn fill(&mut self, from: *const u64, len: usize) {
        let odd_count = len % L::COUNT;
        // SAFETY: the reads are within `len` keys. The odd keys go first, while the gap is two vectors long, and
        // leave it a whole number of vectors long.
        unsafe {
            self.push_first(self.lanes.load(from), odd_count);
            for row in 0..len / L::COUNT {
                self.push(self.lanes.load(from.add(odd_count + row * L::COUNT)));
            }
        }
    }

    /// # Safety
    ///
    /// A vector at each edge of the gap must be free to overwrite. The two must coincide or not overlap at all.
    #[inline(always)]
    unsafe fn push(&mut self, keys: L::Vector) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.push_first(keys, L::COUNT) }
    }

    /// # Safety
    ///
    /// As for `push`, and `count` must be at most a vector.
    #[inline(always)]
    unsafe fn push_first(&mut self, keys: L::Vector, count: usize) {
        let lanes = self.lanes;
        let low = lanes.less(lanes.flip(keys), self.flipped_pivot);
        // Lanes to ignore are packed after the low keys and before the high keys, where neither edge keeps them.
        let ignored = ((1u32 << L::COUNT) - (1 << count)) as u8;
        let packed = lanes.pack(keys, low | ignored);
        // SAFETY: the caller promises room at both edges.
        unsafe {
            lanes.store(self.start.add(self.low_count), packed);
            lanes.store(self.end_base.add(self.low_count).sub(L::COUNT), packed);
        }
        self.low_count += usize::from(low & !ignored).count_ones() as usize;
        self.end_base = self.end_base.wrapping_sub(count);
    }
}
