//! The scanners for AVX-512 and AVX2. Each looks up both hexadecimal digits of every byte with a shuffle.

#![allow(unsafe_code)]

use super::{Block, Edges, Scan, Separators, write_bit_by_bit};
use std::arch::x86_64::*;
use std::mem::transmute;

/// For each high digit, its bit in the separators' bitmap.
const BIT_OF_DIGIT: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

pub fn avx512() -> Option<Scan> {
    let present = is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("popcnt");
    // SAFETY: the function is handed out only if the processor has its features.
    present.then_some(|separators, blocks, edges| unsafe { scan_avx512(separators, blocks, edges) })
}

pub fn avx2() -> Option<Scan> {
    let present =
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("popcnt");
    // SAFETY: the function is handed out only if the processor has its features.
    present.then_some(|separators, blocks, edges| unsafe { scan_avx2(separators, blocks, edges) })
}

#[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
fn scan_avx512(separators: &Separators, blocks: &[Block], edges: &mut Edges) {
    // SAFETY: any 64 bytes are a valid vector.
    let vector = |bytes: Block| unsafe { transmute::<Block, __m512i>(bytes) };
    let [bitmap, bit_of_digit] =
        [separators.bitmap, BIT_OF_DIGIT].map(|table| vector(std::array::from_fn(|place| table[place % 16])));
    let places = vector(std::array::from_fn(|place| place as u8));
    let bits = |block: &Block| {
        let bytes = vector(*block);
        let high_digits = _mm512_and_si512(_mm512_srli_epi16::<4>(bytes), _mm512_set1_epi8(15));
        _mm512_test_epi8_mask(_mm512_shuffle_epi8(bitmap, bytes), _mm512_shuffle_epi8(bit_of_digit, high_digits))
    };
    edges.find(blocks, bits, |edges, base, offsets| {
        let (packed, base) = (_mm512_maskz_compress_epi8(edges, places), _mm512_set1_epi32(base as i32));
        // SAFETY: a vector is any 16 numbers.
        let widen =
            |places| unsafe { transmute::<__m512i, [u32; 16]>(_mm512_add_epi32(_mm512_cvtepu8_epi32(places), base)) };
        let quarters = offsets.as_chunks_mut().0;
        quarters[0] = widen(_mm512_extracti32x4_epi32::<0>(packed));
        quarters[1] = widen(_mm512_extracti32x4_epi32::<1>(packed));
        if edges.count_ones() > 32 {
            quarters[2] = widen(_mm512_extracti32x4_epi32::<2>(packed));
            quarters[3] = widen(_mm512_extracti32x4_epi32::<3>(packed));
        }
    });
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
fn scan_avx2(separators: &Separators, blocks: &[Block], edges: &mut Edges) {
    // SAFETY: any 32 bytes are a valid vector.
    let vector = |bytes: [u8; 32]| unsafe { transmute::<[u8; 32], __m256i>(bytes) };
    let [bitmap, bit_of_digit] =
        [separators.bitmap, BIT_OF_DIGIT].map(|table| vector(std::array::from_fn(|place| table[place % 16])));
    let half_bits = |half: [u8; 32]| {
        let bytes = vector(half);
        let high_digits = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(15));
        let found =
            _mm256_and_si256(_mm256_shuffle_epi8(bitmap, bytes), _mm256_shuffle_epi8(bit_of_digit, high_digits));
        u64::from(!_mm256_movemask_epi8(_mm256_cmpeq_epi8(found, _mm256_setzero_si256())) as u32)
    };
    let bits = |block: &Block| {
        let halves = block.as_chunks().0;
        half_bits(halves[0]) | half_bits(halves[1]) << 32
    };
    edges.find(blocks, bits, write_bit_by_bit);
}
