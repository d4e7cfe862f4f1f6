//! The values of one key, as a job's `reduce` sees them.

use crate::runs::is_same_key;
use crate::{MapReduce, Merger, value};
use anyhow::Result;

/// Streams from the sorted runs, so a key may have any number of values.
/// If they cannot be read it ends early, and the task fails once `reduce` returns.
pub struct Values<'a, 'b, J: MapReduce> {
    /// Of the group, or of the only value.
    key: &'a [u8],
    source: Source<'a, 'b, J>,
}

enum Source<'a, 'b, J: MapReduce> {
    One(Option<J::Value>),
    Merged(Group<'a, 'b, J>),
}

struct Group<'a, 'b, J> {
    job: &'a J,
    merger: &'a mut Merger<'b>,
    progress: Progress,
    failure: Option<anyhow::Error>,
}

#[derive(PartialEq)]
enum Progress {
    BeforeFirst,
    Within,
    Ended,
}

impl<'a, 'b, J: MapReduce> Values<'a, 'b, J> {
    /// The whole key of the value that was taken last, which tells apart the keys of a [group](MapReduce::group).
    /// It is empty once the values have ended.
    pub fn key(&self) -> &[u8] {
        match &self.source {
            Source::One(_) => self.key,
            Source::Merged(Group { progress: Progress::Ended, .. }) => &[],
            Source::Merged(group) => group.merger.pair().map_or(&[], |(key, _)| key),
        }
    }

    pub(crate) fn one(key: &'a [u8], value: J::Value) -> Self {
        Self { key, source: Source::One(Some(value)) }
    }

    /// The merger must be at the group's first pair.
    pub(crate) fn of_group(job: &'a J, group: &'a [u8], merger: &'a mut Merger<'b>) -> Self {
        Self {
            key: group,
            source: Source::Merged(Group { job, merger, progress: Progress::BeforeFirst, failure: None }),
        }
    }

    /// Leaves the merger at the next group.
    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        let Source::Merged(mut group) = self.source else { return Ok(()) };
        while group.next_value(self.key)?.is_some() {}
        group.failure.map_or(Ok(()), Err)
    }
}

impl<J: MapReduce> Iterator for Values<'_, '_, J> {
    type Item = J::Value;

    #[inline]
    fn next(&mut self) -> Option<J::Value> {
        let group = match &mut self.source {
            Source::One(value) => return value.take(),
            Source::Merged(group) => group,
        };
        group.next_value(self.key).and_then(|bytes| bytes.map(value::decode).transpose()).unwrap_or_else(|error| {
            (group.progress, group.failure) = (Progress::Ended, Some(error));
            None
        })
    }
}

impl<J: MapReduce> Group<'_, '_, J> {
    #[inline]
    fn next_value(&mut self, group: &[u8]) -> Result<Option<&[u8]>> {
        let pair = match std::mem::replace(&mut self.progress, Progress::Ended) {
            Progress::BeforeFirst => self.merger.pair(),
            Progress::Within => {
                self.merger.advance()?;
                self.merger.pair().filter(|(key, _)| is_same_key(self.job.group(key), group))
            }
            Progress::Ended => None,
        };
        if pair.is_some() {
            self.progress = Progress::Within;
        }
        Ok(pair.map(|(_, value)| value))
    }
}
