//! Sorts up to a few hundred keys in registers.
//!
//! The vectors are the rows of a matrix whose keys are ranked down each column in turn. Most comparisons are then
//! between whole rows and need no shuffle. The columns are sorted, merged in groups of 2, 4 and 8, and transposed.

use super::lanes::{Lanes, outlined};
use super::network::Network;
use super::shuffle::{reverse, transpose, unzip, zip};
use super::tiny;
use super::unroll::unroll;

pub const fn capacity<L: Lanes>() -> usize {
    L::LEAF_ROWS_MAX * L::COUNT
}

#[inline(always)]
pub fn sort<L: Lanes>(lanes: L, keys: &mut [u64]) {
    assert!(keys.len() <= capacity::<L>());
    let start = keys.as_mut_ptr();
    // SAFETY: the slice is readable and writable, and no longer than the capacity.
    unsafe { sort_into(lanes, start, start, keys.len()) }
}

/// # Safety
///
/// `from` must be readable and `to` writable for `len` keys, at most `capacity()`. They may overlap.
#[inline(always)]
pub unsafe fn sort_into<L: Lanes>(lanes: L, from: *const u64, to: *mut u64, len: usize) {
    macro_rules! smallest_matrix {
        ($($full_rows:literal..=$rows:literal),*) => {$(
            if const { $rows <= L::LEAF_ROWS_MAX } && len <= $rows * L::COUNT {
                // SAFETY: the keys fit this matrix and overflowed the one before. The caller vouches for the memory.
                return outlined!(lanes, unsafe { sort_matrix::<L, $full_rows, $rows>(lanes, from, to, len) });
            }
        )*};
    }
    if len <= tiny::CAPACITY {
        // SAFETY: the caller vouches for the memory.
        return unsafe { tiny::sort_into(from, to, len) };
    }
    smallest_matrix!(1..=2, 2..=4, 4..=8, 8..=12, 12..=16, 16..=20, 20..=24, 24..=32);
}

/// # Safety
///
/// `from` must be readable and `to` writable for `len` keys, which must fill at least `FULL_ROWS` vectors,
/// and at least one.
#[inline(always)]
unsafe fn sort_matrix<L: Lanes, const FULL_ROWS: usize, const ROWS: usize>(
    lanes: L,
    from: *const u64,
    to: *mut u64,
    len: usize,
) {
    let mut rows = [lanes.splat(0); ROWS];
    unroll!(ROW < ROWS => {
        // SAFETY: the caller's promises are the same.
        let keys = unsafe { load_row::<L, FULL_ROWS>(lanes, from, len, ROW) };
        rows[ROW] = lanes.flip(keys);
    });

    sort_columns::<L, ROWS, false>(lanes, &mut rows);
    merge_columns::<L, ROWS, 2>(lanes, &mut rows);
    merge_columns::<L, ROWS, 4>(lanes, &mut rows);
    if const { L::COUNT == 8 } {
        merge_columns::<L, ROWS, 8>(lanes, &mut rows);
        rows = unzip_rows(lanes, &rows);
    }
    rows = unzip_rows(lanes, &unzip_rows(lanes, &rows));

    unroll!(STEP < ROWS => {
        // Last row first, so that each row overwrites the junk that the row after it has left in its place.
        let row = const { (ROWS - 1).saturating_sub(STEP) };
        // SAFETY: the caller's promises are the same.
        unsafe { store_row::<L, FULL_ROWS>(lanes, to, len, row, lanes.flip(rows[row])) };
    });
}

/// How far a row has to move back to end with the keys.
///
/// A masked load or store would do without this, but it makes the next sort of neighbouring keys wait for this one.
#[inline(always)]
fn overhang<L: Lanes>(row: usize, len: usize) -> usize {
    ((row + 1) * L::COUNT).saturating_sub(len)
}

/// # Safety
///
/// As for `sort_matrix`.
#[inline(always)]
unsafe fn load_row<L: Lanes, const FULL_ROWS: usize>(lanes: L, from: *const u64, len: usize, row: usize) -> L::Vector {
    let overhang = if row < FULL_ROWS { 0 } else { overhang::<L>(row, len) };
    // SAFETY: the vector ends within `len` keys, which fill at least one vector.
    let keys = unsafe { lanes.load(from.add(row * L::COUNT - overhang)) };
    if row < FULL_ROWS { keys } else { lanes.pad_first(keys, overhang.min(L::COUNT)) }
}

/// # Safety
///
/// As for `sort_matrix`.
#[inline(always)]
unsafe fn store_row<L: Lanes, const FULL_ROWS: usize>(lanes: L, to: *mut u64, len: usize, row: usize, keys: L::Vector) {
    let overhang = if row < FULL_ROWS { 0 } else { overhang::<L>(row, len) };
    let keys = if row < FULL_ROWS { keys } else { lanes.shift_up(keys, overhang) };
    // SAFETY: the vector ends within `len` keys, which fill at least one vector.
    unsafe { lanes.store(to.add(row * L::COUNT - overhang), keys) }
}

struct ColumnSorter<const ROWS: usize, const BITONIC: bool>;

impl<const ROWS: usize, const BITONIC: bool> ColumnSorter<ROWS, BITONIC> {
    const NETWORK: Network = if BITONIC { Network::bitonic_sorter(ROWS) } else { Network::sorter(ROWS) };
}

#[inline(always)]
fn sort_columns<L: Lanes, const ROWS: usize, const BITONIC: bool>(lanes: L, rows: &mut [L::Vector; ROWS]) {
    unroll!(BATCH < ColumnSorter::<ROWS, BITONIC>::NETWORK.len.div_ceil(32) => {
        compare_batch::<L, ROWS, BITONIC, BATCH>(lanes, rows);
    });
}

/// Makes 32 of a network's comparisons, which is as many as `unroll!` repeats.
#[inline(always)]
fn compare_batch<L: Lanes, const ROWS: usize, const BITONIC: bool, const BATCH: usize>(
    lanes: L,
    rows: &mut [L::Vector; ROWS],
) {
    unroll!(PAIR < 32 => {
        if const { BATCH * 32 + PAIR < ColumnSorter::<ROWS, BITONIC>::NETWORK.len } {
            let (low, high) = const { ColumnSorter::<ROWS, BITONIC>::NETWORK.pair(BATCH * 32 + PAIR) };
            (rows[low], rows[high]) = lanes.min_max(rows[low], rows[high]);
        }
    });
}

/// A bitonic merge of the two sorted halves of each `GROUP` of columns.
#[inline(always)]
fn merge_columns<L: Lanes, const ROWS: usize, const GROUP: usize>(lanes: L, rows: &mut [L::Vector; ROWS]) {
    unroll!(ROW < ROWS / 2 => {
        let mirror = ROWS - 1 - ROW;
        let reversed = lanes.shuffle(rows[mirror], rows[mirror], const { reverse(GROUP) });
        (rows[ROW], rows[mirror]) = sort_bitonic_lanes::<L, GROUP>(lanes, rows[ROW], reversed);
    });
    sort_columns::<L, ROWS, true>(lanes, rows);
}

/// Makes the comparisons of a bitonic merge within each `GROUP` of lanes, for two vectors so that no lane idles.
///
/// `a` and `b` face each other lane by lane for the first comparison. The first half of each group belongs to the
/// first result, and the second half to the second.
#[inline(always)]
pub fn sort_bitonic_lanes<L: Lanes, const GROUP: usize>(
    lanes: L,
    a: L::Vector,
    b: L::Vector,
) -> (L::Vector, L::Vector) {
    let (mut low, mut high) = lanes.min_max(a, b);
    if const { GROUP >= 8 } {
        (low, high) = compare_at_distance::<L, 2>(lanes, low, high);
    }
    if const { GROUP >= 4 } {
        (low, high) = compare_at_distance::<L, 1>(lanes, low, high);
    }
    (
        lanes.shuffle(low, high, const { zip(L::COUNT, GROUP, 0) }),
        lanes.shuffle(low, high, const { zip(L::COUNT, GROUP, 1) }),
    )
}

#[inline(always)]
fn compare_at_distance<L: Lanes, const DISTANCE: usize>(
    lanes: L,
    a: L::Vector,
    b: L::Vector,
) -> (L::Vector, L::Vector) {
    lanes.min_max(
        lanes.shuffle(a, b, const { transpose(L::COUNT, DISTANCE, 0) }),
        lanes.shuffle(a, b, const { transpose(L::COUNT, DISTANCE, 1) }),
    )
}

/// Moves the even columns ahead of the odd ones. Doing so once for each bit of a lane number transposes the matrix.
#[inline(always)]
fn unzip_rows<L: Lanes, const ROWS: usize>(lanes: L, rows: &[L::Vector; ROWS]) -> [L::Vector; ROWS] {
    let mut unzipped = *rows;
    unroll!(PAIR < ROWS / 2 => {
        let (a, b) = (rows[2 * PAIR], rows[2 * PAIR + 1]);
        unzipped[PAIR] = lanes.shuffle(a, b, const { unzip(0) });
        unzipped[PAIR + ROWS / 2] = lanes.shuffle(a, b, const { unzip(1) });
    });
    unzipped
}
