//! The hash table in which a map step combines values.
//!
//! A key that it takes stays until the step ends, and one that it refuses is refused every time. So each key's values
//! are folded one by one from the first, either here or after sorting, and the total does not depend on the memory
//! even if the combiner rounds.

mod batch;
mod slots;
mod tag;

use crate::MapReduce;
use crate::prefetch::{prefetch, prefetch_wide};
use crate::scratch::Region;
use crate::shuffle::Shuffle;
use anyhow::Result;
use batch::Lookup;
pub use batch::{Batch, bytes_of};
use foldhash::fast::RandomState;
use gleaner_vector::Span;
use slots::Slots;
use std::num::NonZero;
use std::ops::Range;
use tag::Tag;

/// A larger table misses every cache, and is no faster than sorting.
const SLOTS_MAX: usize = 1 << 21;
/// Up to this size the table is kept sparse, since a collision then costs more than the memory does.
const SPARSE_SLOTS_MAX: usize = 1 << 16;
const GROUP_SLOTS: usize = u64::BITS as usize;
/// Long keys past this many bytes are fetched from main memory too, and would only be copied once more.
const LONG_KEY_BYTES_MAX: usize = 64 << 20;

struct Slot<V> {
    tag: Tag,
    total: Option<V>,
}

/// Open addressing with linear probing, at most half full.
pub struct Table<'a, J: MapReduce> {
    job: &'a J,
    slots: Slots<'a, Slot<J::Value>>,
    slots_max: usize,
    keys: usize,
    long_keys: &'a mut Region,
    long_key_bytes: usize,
    hasher: RandomState,
    batch: Box<Batch>,
}

impl<'a, J: MapReduce> Table<'a, J> {
    /// `None` unless the job combines, and its values' memory can be known from their type.
    pub fn new(job: &'a J, slots: &'a mut Region, long_keys: &'a mut Region) -> Option<Self> {
        J::COMBINE.filter(|_| !std::mem::needs_drop::<J::Value>())?;
        let slots = Slots::new(slots);
        let slots_max = 1 << slots.count_max().min(SLOTS_MAX).checked_ilog2()?;
        let (hasher, batch) = (RandomState::default(), Box::new(Batch::new()));
        Some(Self { job, slots, slots_max, keys: 0, long_keys, long_key_bytes: 0, hasher, batch })
    }

    /// Takes at most [`Batch::KEYS_MAX`] keys, and asks once for the value of each by its place among them.
    /// Pairs for which there is no room go to `refused`.
    #[inline(never)]
    pub fn add(
        &mut self,
        text: &[u8],
        spans: &[Span],
        mut value_of: impl FnMut(usize) -> J::Value,
        refused: &mut Shuffle<J>,
    ) -> Result<()> {
        self.grow_for(self.keys + spans.len())?;
        let combine = J::COMBINE.expect("only a job that combines has a table");
        let (job, slots) = (self.job, self.slots.items());
        let (mask, keys_max) = (slots.len() - 1, slots.len() / 2);
        let [short, long] = self.batch.hash(text, spans, &self.hasher, |hash| prefetch(slots, hash as usize & mask));
        let long_key_bytes_max = self.long_keys.bytes_max().min(LONG_KEY_BYTES_MAX);
        let key_of = |lookup: &Lookup| bytes_of(text, spans[lookup.number as usize]);

        probe(slots, short, |slot, lookup| {
            let number = lookup.number as usize;
            match &mut slot.total {
                Some(total) if slot.tag == lookup.tag => combine(job, total, value_of(number)),
                Some(_) => return Ok(false),
                None if self.keys == keys_max => refused.push(key_of(lookup), &value_of(number))?,
                None => {
                    *slot = Slot { tag: lookup.tag, total: Some(value_of(number)) };
                    self.keys += 1;
                }
            }
            Ok(true)
        })?;

        for lookup in &*long {
            let start = slots[lookup.hash as usize & mask].tag.long_start_if_hash(lookup.hash);
            prefetch_wide(self.long_keys, start);
        }
        probe(slots, long, |slot, lookup| {
            let (key, number) = (key_of(lookup), lookup.number as usize);
            match &mut slot.total {
                Some(total) if slot.tag.is_long_key(lookup.hash, key, self.long_keys) => {
                    combine(job, total, value_of(number))
                }
                Some(_) => return Ok(false),
                None if self.keys == keys_max || self.long_key_bytes + key.len() > long_key_bytes_max => {
                    refused.push(key, &value_of(number))?;
                }
                None => {
                    let place = self.long_key_bytes..self.long_key_bytes + key.len();
                    self.long_keys.reserve(place.end)?;
                    self.long_keys[place.clone()].copy_from_slice(key);
                    (self.keys, self.long_key_bytes) = (self.keys + 1, place.end);
                    *slot = Slot { tag: Tag::long(lookup.hash, place), total: Some(value_of(number)) };
                }
            }
            Ok(true)
        })
    }

    pub fn drain(mut self, shuffle: &mut Shuffle<J>) -> Result<()> {
        for group in self.slots.items().chunks(GROUP_SLOTS) {
            for Slot { tag, total } in taken_places(group).map(|place| &group[place]) {
                tag.with_key(self.long_keys, |key| shuffle.push(key, total.as_ref().expect("it is taken")))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn grow_for(&mut self, keys: usize) -> Result<()> {
        let wanted = (2 * keys).max((8 * keys).clamp(1, SPARSE_SLOTS_MAX)).min(self.slots_max);
        if wanted > self.slots.items().len() { self.grow_to(wanted.next_power_of_two()) } else { Ok(()) }
    }

    /// Moves the keys in place. Starting behind a vacant slot, each is put back at or before where it was, or in the
    /// new part, and so never behind a key that has yet to move.
    #[cold]
    fn grow_to(&mut self, count: usize) -> Result<()> {
        let old_count = self.slots.items().len();
        self.slots.grow_to(count, || Slot { tag: Tag::default(), total: None })?;
        let slots = self.slots.items();
        let vacant = slots[..old_count].iter().position(|slot| slot.total.is_none()).unwrap_or(0);
        let groups = |Range::<usize> { start, end }| {
            (start..end).step_by(GROUP_SLOTS).map(move |at| at..end.min(at + GROUP_SLOTS))
        };
        for group in groups(vacant..old_count).chain(groups(0..vacant)) {
            for index in taken_places(&slots[group.clone()]).map(|place| group.start + place) {
                let (tag, total) = (slots[index].tag, slots[index].total.take());
                let mut index = tag.hash(&self.hasher) as usize & (count - 1);
                while slots[index].total.is_some() {
                    index = (index + 1) & (count - 1);
                }
                slots[index] = Slot { tag, total };
            }
        }
        Ok(())
    }
}

/// Finds them all at once, because a branch on each slot would be mispredicted half of the time.
#[inline]
fn taken_places<V>(group: &[Slot<V>]) -> impl Iterator<Item = usize> + use<V> {
    let mut taken = group.iter().rev().fold(0_u64, |taken, slot| taken << 1 | u64::from(slot.total.is_some()));
    std::iter::from_fn(move || {
        let place = NonZero::new(taken)?.trailing_zeros();
        taken &= taken - 1;
        Some(place as usize)
    })
}

/// Offers each lookup one slot after another until `settle` takes one. They advance in rounds, so that the next slots
/// are fetched together. Lookups of one key stay in order.
#[inline(always)]
fn probe<V>(
    slots: &mut [Slot<V>],
    mut lookups: &mut [Lookup],
    mut settle: impl FnMut(&mut Slot<V>, &Lookup) -> Result<bool>,
) -> Result<()> {
    let (mask, mut round) = (slots.len() - 1, 0);
    while !lookups.is_empty() {
        let mut unsettled = 0;
        for place in 0..lookups.len() {
            let index = (lookups[place].hash as usize + round) & mask;
            if !settle(&mut slots[index], &lookups[place])? {
                prefetch(slots, index + 1);
                lookups[unsettled] = lookups[place];
                unsettled += 1;
            }
        }
        (lookups, round) = (&mut lookups[..unsettled], round + 1);
    }
    Ok(())
}
