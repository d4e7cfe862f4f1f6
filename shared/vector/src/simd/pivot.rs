//! Estimates the median of some keys.

use super::lanes::Lanes;
use super::leaf;

/// From this many keys on, a better split saves more than sorting a sample costs.
const SORTED_SAMPLE_FROM: usize = 4096;
const SAMPLE_LEN: usize = 32;

/// Returns one of the keys, of which there must be at least nine.
#[inline(always)]
pub fn estimate_median<L: Lanes>(lanes: L, keys: &[u64]) -> u64 {
    if keys.len() < SORTED_SAMPLE_FROM { median_of_medians(keys) } else { median_of_sample(lanes, keys) }
}

#[inline(always)]
fn median_of_medians(keys: &[u64]) -> u64 {
    let stride = keys.len() / 9;
    let key = |index: usize| keys[index * stride + stride / 2];
    let of_three = |first| median(key(first), key(first + 3), key(first + 6));
    median(of_three(0), of_three(1), of_three(2))
}

#[inline(always)]
fn median(a: u64, b: u64, c: u64) -> u64 {
    a.min(b).max(a.max(b).min(c))
}

fn median_of_sample<L: Lanes>(lanes: L, keys: &[u64]) -> u64 {
    let stride = keys.len() / SAMPLE_LEN;
    // Uneven steps keep the sample from falling in step with periodic keys.
    let mut noise = keys.len() as u64;
    let mut sample: [u64; SAMPLE_LEN] = std::array::from_fn(|index| {
        noise = noise.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        keys[index * stride + ((u128::from(noise) * stride as u128) >> 64) as usize]
    });
    leaf::sort(lanes, &mut sample);
    sample[SAMPLE_LEN / 2]
}
