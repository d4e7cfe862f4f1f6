//! Merging many runs at once, with a tree of losers.

use super::cursor::Cursor;
use super::format::{Run, malformed};
use super::rank::Rank;
use super::{Order, PADDING_BYTES, passes};
use crate::Scratch;
use crate::scratch::Sorting;
use anyhow::Result;
use gleaner_core::Data;

/// Yields the pairs of joined runs in order of key, and those with equal keys in the order of their runs.
pub struct Merger<'a> {
    joined: Data,
    memory: &'a mut [u8],
    order: Order<'a>,
    cursors: Vec<Cursor>,
    /// Node `n` holds the loser of the match between the winners at `2n` and `2n + 1`. The runs follow the nodes.
    /// Their number is rounded up to a power of two, so that every way to the top is equally long.
    losers: Vec<Rank>,
    winner: Rank,
    started: bool,
}

impl<'a> Merger<'a> {
    pub(super) const RUNS_MAX: usize = u16::MAX as usize;

    /// Keys are compared as bytes. If the runs are too many for the memory, this first merges them into fewer.
    pub fn new(joined: &Data, scratch: &'a mut Scratch) -> Result<Self> {
        Self::with_order(joined.clone(), Order::default(), &mut scratch.sorting)
    }

    pub(crate) fn with_order(joined: Data, order: Order<'a>, sorting: &'a mut Sorting) -> Result<Self> {
        let (joined, runs) = passes::make_few(joined, order, sorting)?;
        Self::in_one_pass(joined, &runs, order, sorting)
    }

    pub(super) fn in_one_pass(joined: Data, runs: &[Run], order: Order<'a>, sorting: &'a mut Sorting) -> Result<Self> {
        let (mut cursors, mut end) = (Vec::with_capacity(runs.len()), 0);
        for (run, bytes) in runs.iter().zip(passes::window_bytes(runs, sorting)) {
            cursors.push(Cursor::new(run.pairs.clone(), end..end + bytes));
            end += bytes;
        }
        sorting.region.reserve(end + PADDING_BYTES)?;
        let (memory, losers) = (&mut *sorting.region, vec![Rank::END; runs.len().next_power_of_two()]);
        let mut merger = Self { joined, memory, order, cursors, losers, winner: Rank::END, started: false };
        merger.winner = merger.play_first_matches(1)?;
        Ok(merger)
    }

    /// The next key and its value.
    #[inline]
    pub fn next_pair(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        if std::mem::replace(&mut self.started, true) {
            self.advance()?;
        }
        Ok(self.pair())
    }

    /// The least pair that has not been passed.
    #[inline]
    pub(crate) fn pair(&self) -> Option<(&[u8], &[u8])> {
        self.cursors.get(self.winner.run()).map(|cursor| cursor.place.pair(self.memory))
    }

    #[inline]
    pub(crate) fn advance(&mut self) -> Result<()> {
        let run = self.winner.run();
        if run >= self.cursors.len() {
            return Ok(());
        }
        let mut winner = self.next_of(run)?;
        if winner < self.winner {
            return Err(malformed());
        }
        let mut node = (self.losers.len() + run) / 2;
        while node > 0 {
            (winner, self.losers[node]) = self.play(winner, self.losers[node]);
            node /= 2;
        }
        self.winner = winner;
        Ok(())
    }

    /// Returns the winner at the node.
    fn play_first_matches(&mut self, node: usize) -> Result<Rank> {
        if let Some(run) = node.checked_sub(self.losers.len()) {
            return self.next_of(run);
        }
        let (left, right) = (self.play_first_matches(2 * node)?, self.play_first_matches(2 * node + 1)?);
        let (winner, loser) = self.play(left, right);
        self.losers[node] = loser;
        Ok(winner)
    }

    #[inline(always)]
    fn next_of(&mut self, run: usize) -> Result<Rank> {
        let Some(cursor) = self.cursors.get_mut(run) else { return Ok(Rank::END) };
        Ok(match cursor.advance(&self.joined, self.memory)? {
            false => Rank::END,
            true if self.order.custom.is_some() => Rank::unknown(run),
            true => Rank::new(&self.memory[cursor.place.key_start..], cursor.place.key().len(), run),
        })
    }

    /// Gives the winner and the loser.
    #[inline]
    fn play(&self, left: Rank, right: Rank) -> (Rank, Rank) {
        if !left.decides_against(right) {
            return self.play_by_whole_keys(left, right);
        }
        left.in_order_with(right)
    }

    #[inline(never)]
    fn play_by_whole_keys(&self, left: Rank, right: Rank) -> (Rank, Rank) {
        let key = |rank: Rank| &self.memory[self.cursors[rank.run()].place.key()];
        let left_wins = self.order.compare(key(left), key(right)).then(left.cmp(&right)).is_lt();
        if left_wins { (left, right) } else { (right, left) }
    }
}
