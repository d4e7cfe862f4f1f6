//! When an exploration gives up.

use super::Space;
use std::fmt;
use std::time::Instant;

const STATES_DEFAULT: usize = 50_000_000;
/// States are 32-bit numbers, and the search for components needs as many again.
const STATES_MAX: usize = i32::MAX as usize - 1;
/// A net that grows has no last state, so the search for a deadlock or a marking in it is kept short.
const BYTES_AFTER_GROWTH: usize = 32 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// `None` is a default that suits the net.
    pub states: Option<usize>,
    pub memory_bytes: u64,
    pub deadline: Option<Instant>,
}

#[derive(Clone, Copy)]
pub enum Stop {
    States(usize),
    Memory { states: usize },
    Time { states: usize },
    Tokens,
}

impl Limits {
    /// What is left for a second search.
    pub(crate) fn beside(self, first: &Space) -> Self {
        Self { memory_bytes: self.memory_bytes.saturating_sub(first.bytes() as u64), ..self }
    }

    pub(super) fn states_max(&self) -> usize {
        self.states.unwrap_or(STATES_DEFAULT).min(STATES_MAX)
    }

    /// The size at which to give up on a space that has just been seen to grow.
    pub(super) fn patience_bytes(&self, bytes: usize) -> usize {
        if self.states.is_some() { usize::MAX } else { bytes + BYTES_AFTER_GROWTH }
    }

    pub(super) fn allow_time(&self, states: usize) -> Result<(), Stop> {
        if self.deadline.is_some_and(|end| Instant::now() >= end) { Err(Stop::Time { states }) } else { Ok(()) }
    }

    pub(super) fn allow_bytes(&self, bytes: usize, states: usize) -> Result<(), Stop> {
        if bytes as u64 > self.memory_bytes { Err(Stop::Memory { states }) } else { Ok(()) }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::States(states) => write!(formatter, "the search stopped at {states} states; raise --max-states"),
            Self::Memory { states } => {
                write!(formatter, "the search filled its memory with {states} states; raise --memory")
            }
            Self::Time { states } => write!(formatter, "the search ran out of time at {states} states"),
            Self::Tokens => write!(formatter, "the search stopped at a place with more than 2^63 tokens"),
        }
    }
}
