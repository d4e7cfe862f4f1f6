//! Where a job's `map` puts its pairs.

use crate::combining::Combining;
use crate::output::add_to_counter;
use crate::shuffle::Shuffle;
use crate::table::bytes_of;
use crate::{MapReduce, Output, Values};
use anyhow::Result;
use gleaner_vector::Span;

/// Takes the pairs that [`MapReduce::map`] makes.
pub struct Emitter<'a, 'b, J: MapReduce> {
    route: Route<'a, 'b, J>,
}

pub(crate) enum Route<'a, 'b, J: MapReduce> {
    /// Each pair is reduced by itself, at once.
    Direct(&'a J, &'a mut Output<'b>),
    Sorted(&'a mut Shuffle<'b, J>),
    /// What the table has no room for is sorted.
    Combined(&'a mut Combining<'b, J>, &'a mut Shuffle<'b, J>),
}

impl<'a, 'b, J: MapReduce> Emitter<'a, 'b, J> {
    pub(crate) fn new(route: Route<'a, 'b, J>) -> Self {
        Self { route }
    }

    /// Adds one pair. Keys are bytes, in their own order unless the job has [`MapReduce::COMPARE`].
    #[inline]
    pub fn emit(&mut self, key: impl AsRef<[u8]>, value: J::Value) -> Result<()> {
        let key = key.as_ref();
        match &mut self.route {
            Route::Direct(job, output) => job.reduce(job.group(key), &mut Values::one(key, value), output),
            Route::Sorted(shuffle) => shuffle.push(key, &value),
            Route::Combined(combining, shuffle) => combining.add(key, value, shuffle),
        }
    }

    /// Emits each span of the text as a key with the same value. For a job that combines, this is much faster than
    /// [`Self::emit`]. The spans must lie within the text.
    pub fn emit_spans(&mut self, text: &[u8], spans: &[Span], value: J::Value) -> Result<()>
    where
        J::Value: Clone,
    {
        match &mut self.route {
            Route::Combined(combining, shuffle) => combining.add_spans(text, spans, value, shuffle),
            _ => spans.iter().try_for_each(|&span| self.emit(bytes_of(text, span), value.clone())),
        }
    }

    /// Adds to one of the job's counters.
    pub fn count(&mut self, group: &str, name: &str, amount: i64) {
        let counters = match &mut self.route {
            Route::Direct(_, output) => &mut output.counters,
            Route::Sorted(shuffle) | Route::Combined(_, shuffle) => &mut shuffle.counters,
        };
        add_to_counter(counters, group, name, amount);
    }
}
