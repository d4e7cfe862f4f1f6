//! The jobs that have lately ended or been forgotten, so that an event stream need not look at all the others.

use gleaner_core::{JobId, MemberId};
use std::collections::VecDeque;

const KEPT_MAX: usize = 65_536;

#[derive(Default)]
pub struct Departures {
    /// With their submitters, oldest first.
    latest: VecDeque<(JobId, MemberId)>,
    dropped: usize,
}

impl Departures {
    pub fn note(&mut self, job: JobId, submitter: MemberId) {
        if self.latest.len() == KEPT_MAX {
            self.latest.pop_front();
            self.dropped += 1;
        }
        self.latest.push_back((job, submitter));
    }

    pub fn count(&self) -> usize {
        self.dropped + self.latest.len()
    }

    /// Those after an earlier [`Self::count`], or `None` if some are no longer kept.
    pub fn since(&self, count: usize) -> Option<impl Iterator<Item = (JobId, MemberId)>> {
        Some(self.latest.range(count.checked_sub(self.dropped)?..).copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_gets_all_that_it_has_missed_or_learns_that_it_cannot() {
        let mut departures = Departures::default();
        (0..=KEPT_MAX as u64).for_each(|job| departures.note(JobId(job), MemberId(1)));
        assert!(departures.since(0).is_none());
        assert_eq!(departures.since(1).unwrap().next(), Some((JobId(1), MemberId(1))));
        assert_eq!(departures.since(departures.count()).unwrap().count(), 0);
    }
}
