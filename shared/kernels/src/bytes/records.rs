//! Records in memory, found by number.

use crate::Format;
use crate::workspace::PADDING_BYTES;
use gleaner_keys::Keys;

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

    /// Where the record starts, and its length with any terminator.
    #[inline]
    pub fn place(&self, number: usize) -> (usize, usize) {
        let edges = &self.offsets[number..number + 2];
        (edges[0] as usize, (edges[1] - edges[0]) as usize)
    }

    /// The records from this one on, without their terminators.
    #[inline]
    pub fn keys_from(&self, first: usize) -> impl Iterator<Item = &[u8]> {
        (first..self.count()).map(|number| self.key(number))
    }

    /// Copies the record to the front of `target`, and may overwrite up to [`PADDING_BYTES`] of it.
    #[inline(always)]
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

impl Keys for Records<'_> {
    fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    fn key(&self, number: usize) -> &[u8] {
        let (start, length) = self.place(number);
        &self.bytes[start..start + length - self.terminator_bytes]
    }

    #[inline]
    fn peek<const WIDTH: usize>(&self, number: usize, depth: usize) -> ([u8; WIDTH], usize) {
        let (start, length) = self.place(number);
        let bytes = self.bytes[start + depth..][..WIDTH].try_into().expect("the slice has this width");
        (bytes, length - self.terminator_bytes - depth)
    }
}
