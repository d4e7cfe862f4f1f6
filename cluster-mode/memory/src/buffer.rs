//! Local memory that transfers can use.

use gleaner_verbs::Memory;
use std::ops::{Deref, DerefMut};

/// Local bytes that a transfer fills or sends. They start as zeros, on a page boundary.
pub struct Buffer {
    pub(crate) memory: Memory,
    pub(crate) bytes: usize,
}

impl Buffer {
    /// Changes how many bytes a transfer moves, which is far cheaper than making another buffer.
    /// Panics if that is more than the buffer was made with.
    pub fn set_len(&mut self, bytes: usize) {
        assert!(bytes <= self.memory.len(), "the buffer has room for {} bytes, not {bytes}", self.memory.len());
        self.bytes = bytes;
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[..self.bytes]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.bytes]
    }
}
