//! Finding the places of one byte, when it is too common for a call to `memchr` each time.

const BLOCK_BYTES: usize = 64;
const VECTOR_BYTES: usize = 16;
/// Places written for each block whether or not it has them, which spares a branch that cannot be predicted.
const EAGER_PLACES: usize = 4;

/// Appends the offset just past each occurrence of `wanted`.
pub fn offsets_after(wanted: u8, bytes: &[u8], offsets: &mut Vec<u32>) {
    assert!(u32::try_from(bytes.len()).is_ok(), "offsets have 32 bits");
    let (blocks, tail) = bytes.as_chunks::<BLOCK_BYTES>();
    let mut last_block = [!wanted; BLOCK_BYTES];
    last_block[..tail.len()].copy_from_slice(tail);
    for (number, block) in blocks.iter().chain([&last_block]).enumerate() {
        let base = (number * BLOCK_BYTES) as u32;
        let mut mask = matches(block, wanted);
        let end = offsets.len() + mask.count_ones() as usize;
        loop {
            offsets.extend_from_slice(&std::array::from_fn::<u32, EAGER_PLACES, _>(|_| {
                let offset = base.wrapping_add(mask.trailing_zeros() + 1);
                mask &= mask.wrapping_sub(1);
                offset
            }));
            if mask == 0 {
                break;
            }
        }
        offsets.truncate(end);
    }
}

/// The place of `wanted` at or after `start` that follows `skipped` others.
#[inline(always)]
pub fn nth_place(wanted: u8, bytes: &[u8], mut start: usize, mut skipped: usize) -> Option<usize> {
    let Some(last_vector) = bytes.len().checked_sub(VECTOR_BYTES) else {
        return (start..bytes.len()).filter(|&place| bytes[place] == wanted).nth(skipped);
    };
    while start < bytes.len() {
        // The last load overlaps bytes that have been seen.
        let load = start.min(last_vector);
        let mut mask = matches::<VECTOR_BYTES>(bytes[load..].first_chunk()?, wanted) >> (start - load);
        while mask != 0 {
            if skipped == 0 {
                return Some(start + mask.trailing_zeros() as usize);
            }
            (mask, skipped) = (mask & (mask - 1), skipped - 1);
        }
        start += VECTOR_BYTES;
    }
    None
}

/// Bit `n` says whether byte `n` is the wanted one. The width is whole vectors, and at most a block.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[inline]
fn matches<const WIDTH: usize>(block: &[u8; WIDTH], wanted: u8) -> u64 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
    block.as_chunks::<VECTOR_BYTES>().0.iter().rev().fold(0, |mask, part| {
        // SAFETY: every x86-64 processor has SSE2, and the load reads the 16 bytes of `part`.
        let bits = unsafe {
            _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(part.as_ptr().cast()), _mm_set1_epi8(wanted as i8)))
        };
        mask << 16 | bits as u64
    })
}

#[cfg(not(target_arch = "x86_64"))]
#[inline]
fn matches<const WIDTH: usize>(block: &[u8; WIDTH], wanted: u8) -> u64 {
    block.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(byte == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_occurrence_is_found_at_any_density_and_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for (length, values) in (0..300).flat_map(|length| [1, 3, 200].map(|values| (length, values))) {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..values)).collect();
            let mut offsets = vec![0];
            offsets_after(0, &bytes, &mut offsets);
            let expected = (0..=length).filter(|&offset| offset == 0 || bytes[offset as usize - 1] == 0);
            assert_eq!(offsets, expected.collect::<Vec<u32>>());

            let (start, skipped) = (random.usize(..=length as usize), random.usize(..40));
            let expected = (start..bytes.len()).filter(|&place| bytes[place] == 0).nth(skipped);
            assert_eq!(nth_place(0, &bytes, start, skipped), expected);
        }
    }
}
