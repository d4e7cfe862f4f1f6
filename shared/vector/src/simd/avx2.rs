//! Four keys to a vector, with AVX2. It compares only signed numbers, so keys have their top bit flipped first.

use std::arch::x86_64::*;

use super::lanes::Lanes;
use super::shuffle::{self, Shuffle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }
}

#[target_feature(enable = "avx2,popcnt")]
#[inline(never)]
fn with_features<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// The lane order for each mask. The only variable permutation moves 32-bit words, so each lane names two.
static PACK_ORDERS: [__m256i; 16] = {
    let mut orders = [[0u32; 8]; 16];
    let mut chosen = 0;
    while chosen < orders.len() {
        let mut word = 0;
        while word < 8 {
            orders[chosen][word] = 2 * shuffle::pack(chosen)[word / 2] as u32 + word as u32 % 2;
            word += 1;
        }
        chosen += 1;
    }
    // SAFETY: any eight words are a valid vector.
    unsafe { std::mem::transmute(orders) }
};

impl Lanes for Avx2 {
    type Vector = __m256i;

    const COUNT: usize = 4;
    const LEAF_ROWS_MAX: usize = 24;

    #[inline(always)]
    fn outline<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { with_features(work) }
    }

    #[inline(always)]
    fn splat(self, key: u64) -> __m256i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm256_set1_epi64x(key as i64) }
    }

    #[inline(always)]
    unsafe fn load(self, from: *const u64) -> __m256i {
        // SAFETY: `self` proves the features, and the caller vouches for the memory.
        unsafe { _mm256_loadu_si256(from.cast()) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u64, keys: __m256i) {
        // SAFETY: `self` proves the features, and the caller vouches for the memory.
        unsafe { _mm256_storeu_si256(to.cast(), keys) }
    }

    #[inline(always)]
    fn pad_first(self, keys: __m256i, count: usize) -> __m256i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm256_or_si256(keys, _mm256_cmpgt_epi64(self.splat(count as u64), _mm256_setr_epi64x(0, 1, 2, 3))) }
    }

    #[inline(always)]
    fn shift_up(self, keys: __m256i, count: usize) -> __m256i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            let words =
                _mm256_sub_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(2 * count as i32));
            _mm256_permutevar8x32_epi32(keys, words)
        }
    }

    #[inline(always)]
    fn flip(self, keys: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm256_xor_si256(keys, self.splat(1 << 63)) }
    }

    #[inline(always)]
    fn less(self, a: __m256i, b: __m256i) -> u8 {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(b, a))) as u8 }
    }

    #[inline(always)]
    fn min_max(self, a: __m256i, b: __m256i) -> (__m256i, __m256i) {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            let swap = _mm256_cmpgt_epi64(a, b);
            (_mm256_blendv_epi8(a, b, swap), _mm256_blendv_epi8(b, a, swap))
        }
    }

    #[inline(always)]
    fn pack(self, keys: __m256i, chosen: u8) -> __m256i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm256_permutevar8x32_epi32(keys, PACK_ORDERS[usize::from(chosen) % PACK_ORDERS.len()]) }
    }

    #[inline(always)]
    fn shuffle(self, a: __m256i, b: __m256i, shuffle: Shuffle) -> __m256i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            // For a constant shuffle the compiler folds all of this into one to three instructions.
            let sources = _mm256_cvtepu8_epi64(_mm_cvtsi64_si128(i64::from_le_bytes(shuffle)));
            let low_words = _mm256_or_si256(_mm256_slli_epi64::<1>(sources), _mm256_slli_epi64::<33>(sources));
            let words = _mm256_or_si256(low_words, self.splat(1 << 32));
            let from_b = _mm256_cmpgt_epi64(sources, self.splat(3));
            _mm256_blendv_epi8(_mm256_permutevar8x32_epi32(a, words), _mm256_permutevar8x32_epi32(b, words), from_b)
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u64) {
        // SAFETY: every x86-64 CPU has the instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}
