//! Telling a client that has restarted from a second one with the same key.
//!
//! A newcomer always replaces a worker's session. If the one that it replaced comes back, both are alive.

use gleaner_core::MemberId;
use std::collections::HashMap;

/// Enough for a room of clones whose hardware says nothing to start at once.
const RUNS_MAX: usize = 256;

type Run = [u8; 16];

/// For each member, its runs in the order of their first check-in, and whether each is a copy.
#[derive(Default)]
pub struct Runs(HashMap<MemberId, Vec<(Run, bool)>>);

impl Runs {
    /// Returns whether this shows any other run to be a copy.
    pub fn note(&mut self, member: MemberId, run: Run) -> bool {
        let runs = self.0.entry(member).or_default();
        let Some(place) = runs.iter().position(|(known, _)| *known == run) else {
            runs.drain(..runs.len().saturating_sub(RUNS_MAX - 1));
            runs.push((run, false));
            return false;
        };
        // A known copy says nothing about those after it: one of them may be the original, restarted.
        let later = if runs[place].1 { &mut [][..] } else { &mut runs[place + 1..] };
        let is_news = later.iter().any(|(_, is_copy)| !is_copy);
        later.iter_mut().for_each(|(_, is_copy)| *is_copy = true);
        is_news
    }

    pub fn is_copy(&self, member: MemberId, run: Run) -> bool {
        self.0.get(&member).is_some_and(|runs| runs.contains(&(run, true)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copies(check_ins: &[u8]) -> Vec<u8> {
        let mut runs = Runs::default();
        check_ins.iter().for_each(|run| _ = runs.note(MemberId(1), [*run; 16]));
        (1..=4).filter(|run| runs.is_copy(MemberId(1), [*run; 16])).collect()
    }

    #[test]
    fn restarts_are_not_copies_and_the_oldest_living_run_keeps_the_identity() {
        assert!(copies(&[1, 1, 2, 2, 3, 4, 4]).is_empty());
        assert_eq!(copies(&[1, 2, 3, 2]), [3]);
        assert_eq!(copies(&[1, 2, 3, 2, 1]), [2, 3]);
        assert_eq!(copies(&[1, 2, 1, 3, 2]), [2]);
    }
}
