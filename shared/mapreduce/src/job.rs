//! The interface on which jobs are written.

use crate::lines::cannot_map;
use crate::{Emitter, Line, Lines, Output, Values};
use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cmp::Ordering;

/// A job, whose fields are its settings. Its functions must give the same results whenever and wherever they run,
/// because a task that is lost is run again.
///
/// ```
/// use gleaner_mapreduce::{Combine, Emitter, Line, MapReduce, Output, Values};
///
/// /// The length of the longest line that starts with each word.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Longest;
///
/// impl MapReduce for Longest {
///     type Value = usize;
///
///     const COMBINE: Option<Combine<Self>> = Some(|_, longest, length| *longest = length.max(*longest));
///
///     fn map(&self, line: Line, out: &mut Emitter<Self>) -> anyhow::Result<()> {
///         out.emit(line.text()?.split(' ').next().unwrap_or(""), line.bytes.len())
///     }
///
///     fn reduce(&self, word: &[u8], lengths: &mut Values<Self>, out: &mut Output) -> anyhow::Result<()> {
///         writeln!(out, "{}\t{}", str::from_utf8(word)?, lengths.max().unwrap_or(0))
///     }
/// }
/// ```
pub trait MapReduce: Serialize + DeserializeOwned + Sync {
    /// Values travel in postcard's encoding, which rules out types that need a self-describing one, such as
    /// untagged enums.
    type Value: Serialize + DeserializeOwned;

    /// Folds a value into the total of the earlier ones with the same key, so that less reaches [`Self::reduce`].
    /// The later value may itself be a total. It is fastest with values that own no heap memory.
    const COMBINE: Option<Combine<Self>> = None;

    /// Gives the partition of a key's [group](Self::group), out of a number of them. Without it, Gleaner divides the
    /// keys into ranges, and the whole result is in order.
    const PARTITION: Option<Partition<Self>> = None;

    /// The order of keys, which must be total. Keys that it finds equal stay distinct, and are ordered by their bytes.
    /// Without it all keys are, which is several times faster.
    const COMPARE: Option<Compare<Self>> = None;

    /// Bytes after which a very long line may be broken, for a job that would map its pieces just the same.
    /// Without any, a line must fit in memory.
    const BREAKS: &'static [u8] = &[];

    /// Emits any number of pairs for a line. It also runs on a sample of the input, where [`Line::file`] is empty
    /// and errors and counters are ignored.
    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()>;

    /// Writes the result for one key. Its values come in the input's order, and need not all be taken.
    /// A job with no partitions sorts nothing, and calls this for each pair as it is emitted.
    fn reduce(&self, key: &[u8], values: &mut Values<Self>, out: &mut Output) -> Result<()>;

    /// Maps many lines at once. Override it if the job can be faster without finding where each line ends.
    fn map_lines(&self, lines: Lines, out: &mut Emitter<Self>) -> Result<()> {
        lines.iter().try_for_each(|line| self.map(line, out).with_context(|| cannot_map(line.file, line.offset)))
    }

    /// For a secondary sort: the part of a key that [`Self::reduce`] is called with. It then gets the values of all
    /// keys in that group, in order of key. A group's keys must be neighbours in that order.
    fn group<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        key
    }
}

/// Takes the job, the total, and the next value.
pub type Combine<J> = fn(&J, &mut <J as MapReduce>::Value, <J as MapReduce>::Value);
/// Takes the job, a group, and the number of partitions.
pub type Partition<J> = fn(&J, &[u8], u32) -> u32;
/// Takes the job and two keys.
pub type Compare<J> = fn(&J, &[u8], &[u8]) -> Ordering;

/// Whether the job leaves its partitions to Gleaner, so that they can be ranges of keys.
pub fn is_ordered<J: MapReduce>(_: &J) -> bool {
    J::PARTITION.is_none()
}

/// Whether a map step's output has one pair for each key.
pub fn combines<J: MapReduce>(_: &J) -> bool {
    J::COMBINE.is_some()
}
