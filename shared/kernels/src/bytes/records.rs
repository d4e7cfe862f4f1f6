//! Records in memory, found by number.

use crate::Format;
use crate::workspace::PADDING_BYTES;

pub struct Records<'a> {
    /// Followed by padding.
    bytes: &'a [u8],
    /// Where each record starts, and where the last one ends.
    offsets: &'a [u32],
    terminator_bytes: usize,
}

impl<'a> Records<'a> {
    pub fn index(format: Format, padded: &'a [u8], offsets: &'a mut Vec<u32>) -> Self {
        format.find_edges(&padded[..padded.len() - PADDING_BYTES], offsets);
        Self { bytes: padded, offsets, terminator_bytes: format.terminator_bytes() }
    }

    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where the record starts, and its length with any terminator.
    #[inline]
    pub fn place(&self, number: usize) -> (usize, usize) {
        let edges = &self.offsets[number..number + 2];
        (edges[0] as usize, (edges[1] - edges[0]) as usize)
    }

    #[inline]
    pub fn key(&self, number: usize) -> &'a [u8] {
        let (start, length) = self.place(number);
        &self.bytes[start..start + length - self.terminator_bytes]
    }

    /// `WIDTH` bytes from `depth` into the key, which may run past its end, and how many bytes the key has from there.
    #[inline]
    pub fn peek<const WIDTH: usize>(&self, number: usize, depth: usize) -> ([u8; WIDTH], usize) {
        let (start, length) = self.place(number);
        let bytes = self.bytes[start + depth..][..WIDTH].try_into().expect("the slice has this width");
        (bytes, length - self.terminator_bytes - depth)
    }

    /// Copies the record to the front of `target`, and may overwrite up to [`PADDING_BYTES`] of it.
    #[inline]
    pub fn copy_widely(&self, start: usize, length: usize, target: &mut [u8]) {
        // A copy of fixed width needs no call and no branch on the length.
        if length <= PADDING_BYTES {
            target[..PADDING_BYTES].copy_from_slice(&self.bytes[start..][..PADDING_BYTES]);
        } else {
            target[..length].copy_from_slice(self.slice(start, length));
        }
    }

    #[inline]
    pub fn slice(&self, start: usize, length: usize) -> &'a [u8] {
        &self.bytes[start..][..length]
    }
}

/// How many leading bytes the two have in common.
#[inline]
pub fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let length = left.len().min(right.len());
    let (left, right) = (&left[..length], &right[..length]);
    if left == right {
        return length;
    }
    let words = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    let same = 8 * words.take_while(|(left, right)| left == right).count();
    same + left[same..].iter().zip(&right[same..]).take_while(|(left, right)| left == right).count()
}
