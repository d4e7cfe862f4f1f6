//! Reading one run through a window, which is its part of a merge's memory.

use super::format::{Place, malformed};
use crate::prefetch::prefetch;
use anyhow::Result;
use gleaner_core::Data;
use std::ops::Range;

pub struct Cursor {
    /// The pair in hand.
    pub place: Place,
    window: Range<usize>,
    /// Where the bytes that have been read end.
    filled: usize,
    /// Among the joined runs.
    unread: Range<u64>,
}

impl Cursor {
    /// The window must have room for any pair of the run.
    pub fn new(pairs: Range<u64>, window: Range<usize>) -> Self {
        Self { place: Place { end: window.start, ..Place::default() }, filled: window.start, window, unread: pairs }
    }

    /// Takes the next pair in hand, and returns whether there is one.
    #[inline]
    pub fn advance(&mut self, joined: &Data, memory: &mut [u8]) -> Result<bool> {
        let Some(place) = Place::parse(&memory[..self.filled], self.place.end) else {
            return self.refill(joined, memory);
        };
        self.place = place;
        // The processor does not notice this many streams by itself.
        prefetch(memory, place.end + 128);
        Ok(true)
    }

    #[cold]
    fn refill(&mut self, joined: &Data, memory: &mut [u8]) -> Result<bool> {
        let kept = self.place.end..self.filled;
        if kept.is_empty() && self.unread.is_empty() {
            return Ok(false);
        }
        let kept_end = self.window.start + kept.len();
        memory.copy_within(kept, self.window.start);
        let count = (self.unread.end - self.unread.start).min((self.window.end - kept_end) as u64);
        self.filled = kept_end + count as usize;
        joined.read_at(self.unread.start, &mut memory[kept_end..self.filled])?;
        self.unread.start += count;
        self.place = Place::parse(&memory[..self.filled], self.window.start).ok_or_else(malformed)?;
        Ok(true)
    }
}
