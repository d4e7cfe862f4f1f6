//! Eight keys to a vector, with AVX-512.

use std::arch::x86_64::*;

use super::lanes::Lanes;
use super::shuffle::{self, Shuffle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }
}

#[target_feature(enable = "avx512f,avx512dq,avx512vl,bmi2,popcnt")]
#[inline(never)]
fn with_features<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// The lane order for each mask, a byte to a lane. One permutation is cheaper than two compress instructions.
static PACK_ORDERS: [u64; 256] = {
    let mut orders = [0; 256];
    let mut chosen = 0;
    while chosen < orders.len() {
        orders[chosen] = u64::from_le_bytes(shuffle::pack(chosen));
        chosen += 1;
    }
    orders
};

impl Lanes for Avx512 {
    type Vector = __m512i;

    const COUNT: usize = 8;
    const LEAF_ROWS_MAX: usize = 32;

    #[inline(always)]
    fn outline<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { with_features(work) }
    }

    #[inline(always)]
    fn splat(self, key: u64) -> __m512i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm512_set1_epi64(key as i64) }
    }

    #[inline(always)]
    unsafe fn load(self, from: *const u64) -> __m512i {
        // SAFETY: `self` proves the features, and the caller vouches for the memory.
        unsafe { _mm512_loadu_si512(from.cast()) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u64, keys: __m512i) {
        // SAFETY: `self` proves the features, and the caller vouches for the memory.
        unsafe { _mm512_storeu_si512(to.cast(), keys) }
    }

    #[inline(always)]
    fn pad_first(self, keys: __m512i, count: usize) -> __m512i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm512_mask_mov_epi64(keys, ((1u32 << count) - 1) as __mmask8, self.splat(u64::MAX)) }
    }

    #[inline(always)]
    fn shift_up(self, keys: __m512i, count: usize) -> __m512i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            let sources = _mm512_sub_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), self.splat(count as u64));
            _mm512_permutexvar_epi64(sources, keys)
        }
    }

    #[inline(always)]
    fn flip(self, keys: __m512i) -> __m512i {
        keys
    }

    #[inline(always)]
    fn less(self, a: __m512i, b: __m512i) -> u8 {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm512_cmplt_epu64_mask(a, b) }
    }

    #[inline(always)]
    fn min_max(self, a: __m512i, b: __m512i) -> (__m512i, __m512i) {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { (_mm512_min_epu64(a, b), _mm512_max_epu64(a, b)) }
    }

    #[inline(always)]
    fn pack(self, keys: __m512i, chosen: u8) -> __m512i {
        let order = self.splat(PACK_ORDERS[usize::from(chosen)]);
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            // The permutation reads only the low three bits of a lane, so the bytes above need no masking.
            let sources = _mm512_srlv_epi64(order, _mm512_setr_epi64(0, 8, 16, 24, 32, 40, 48, 56));
            _mm512_permutexvar_epi64(sources, keys)
        }
    }

    #[inline(always)]
    fn shuffle(self, a: __m512i, b: __m512i, shuffle: Shuffle) -> __m512i {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            let sources = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(i64::from_le_bytes(shuffle)));
            _mm512_permutex2var_epi64(a, sources, b)
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u64) {
        // SAFETY: every x86-64 CPU has the instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}
