//! The bars of ended attempts, as they ended, in chunks that readers share.

use super::Bar;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

const CHUNK_BARS: u64 = 4096;

/// Each bar has a position, counted from the first that was ever pushed.
#[derive(Clone, Default)]
pub struct BarLog {
    chunks: VecDeque<Arc<Vec<Bar>>>,
    kept: Range<u64>,
    saved: Range<u64>,
    latest_us: u64,
}

/// A stored record holds bars of one chunk. Its number is the chunk's, and then two bytes for the place in it.
pub(crate) struct UnsavedBars<'a> {
    pub records: Vec<(u64, &'a [Bar])>,
    /// Those whose records go first, each by the number of its first.
    pub cleared_chunks: Vec<u64>,
}

impl BarLog {
    /// Past this, the oldest go.
    pub const BARS_MAX: u64 = 512 * CHUNK_BARS;

    pub fn positions(&self) -> Range<u64> {
        self.kept.clone()
    }

    pub fn latest_us(&self) -> u64 {
        self.latest_us
    }

    pub fn since(&self, position: u64) -> impl Iterator<Item = &Bar> + Clone {
        self.slices_since(position).flat_map(|(_, bars)| bars)
    }

    pub fn push(&mut self, bar: Bar) {
        if self.kept.end - self.kept.start == Self::BARS_MAX {
            self.chunks.pop_front();
            self.kept.start += CHUNK_BARS;
        }
        if self.kept.end.is_multiple_of(CHUNK_BARS) {
            self.chunks.push_back(Arc::default());
        }
        let chunk = Arc::make_mut(self.chunks.back_mut().expect("a chunk has been started"));
        chunk.push(bar);
        self.kept.end += 1;
        // A copy grows from its own length, and so past a chunk's.
        if self.kept.end.is_multiple_of(CHUNK_BARS) {
            chunk.shrink_to_fit();
        }
        self.latest_us = self.latest_us.max(bar.ended_us());
    }

    pub(crate) fn take_unsaved(&mut self) -> UnsavedBars<'_> {
        let saved = std::mem::replace(&mut self.saved, self.kept.clone());
        let dropped = (saved.start..self.kept.start).step_by(CHUNK_BARS as usize);
        // A chunk that has filled up becomes one record, or slow tasks would leave one each.
        let chunk_start = saved.end / CHUNK_BARS * CHUNK_BARS;
        let filled = Some(chunk_start).filter(|start| self.kept.end >= start + CHUNK_BARS);
        UnsavedBars {
            records: self
                .slices_since(filled.unwrap_or(saved.end))
                .map(|(position, bars)| (record_number(position), bars))
                .collect(),
            cleared_chunks: dropped.chain(filled).map(record_number).collect(),
        }
    }

    /// Records must come in the order of their numbers.
    pub(crate) fn load(&mut self, number: u64, bars: Vec<Bar>) {
        if self.chunks.is_empty() {
            let start = (number >> 16) * CHUNK_BARS;
            self.kept = start..start;
        }
        bars.into_iter().for_each(|bar| self.push(bar));
        self.saved = self.kept.clone();
    }

    fn slices_since(&self, position: u64) -> impl Iterator<Item = (u64, &[Bar])> + Clone {
        let position = position.clamp(self.kept.start, self.kept.end);
        let first = (position - self.kept.start) / CHUNK_BARS;
        let slices = (first..).zip(self.chunks.range(first as usize..)).map(move |(number, chunk)| {
            let start = self.kept.start + number * CHUNK_BARS;
            (start.max(position), &chunk[position.saturating_sub(start) as usize..])
        });
        slices.filter(|(_, bars)| !bars.is_empty())
    }
}

fn record_number(position: u64) -> u64 {
    ((position / CHUNK_BARS) << 16) | (position % CHUNK_BARS)
}
