//! How pairs are laid out in runs, which are sorted by the bytes of their keys.
//!
//! Under any other order a run's key is an encoding that sorts rightly. Its value is then the real key, a newline,
//! which no key holds, and the real value.

use crate::key_fields::KeyFields;
use crate::lines::NEWLINE_BETWEEN;
use crate::names::{COMPARATOR, COMPARATOR_OPTIONS};
use crate::partitioner::Partitioner;
use crate::{Stage, Streaming, aggregate};
use anyhow::Result;
use gleaner_keys::Order;
use gleaner_mapreduce::{Collector, Scratch};

pub struct Shuffle {
    partitioner: Partitioner,
    /// Each breaks the ties of those before it. With none, keys are stored as they are.
    orders: Vec<Order>,
    /// Whether a key's values are sorted too, so that `aggregate` can count the distinct ones as they pass.
    sorts_items: bool,
}

impl Shuffle {
    pub fn new(job: &Streaming) -> Result<Self> {
        let settings = &job.settings;
        let known = [("Text$Comparator", false), ("KeyFieldBasedComparator", true)];
        let has_fields = settings.class(COMPARATOR, &known)?;
        let mut orders = Vec::new();
        if let Some(options) = settings.get(COMPARATOR_OPTIONS).filter(|_| has_fields) {
            orders.push(KeyFields::parse(COMPARATOR_OPTIONS, options)?.into_order(settings));
        }
        let sorts_items = matches!(job.reducer, Stage::Aggregate);
        orders.extend(sorts_items.then(|| KeyFields::default().into_order(settings)));
        Ok(Self { partitioner: Partitioner::new(settings)?, orders, sorts_items })
    }

    pub fn sorter<'a>(&'a self, partitions: u32, scratch: &'a mut Scratch) -> Sorter<'a> {
        Sorter { shuffle: self, partitions, collector: Collector::new(partitions, scratch), stored: Vec::new() }
    }

    /// From a run's key and value to the real ones.
    #[inline]
    pub fn decode<'a>(&self, key: &'a [u8], value: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        if self.orders.is_empty() { (key, value) } else { NEWLINE_BETWEEN.split(value) }
    }
}

pub struct Sorter<'a> {
    shuffle: &'a Shuffle,
    partitions: u32,
    pub collector: Collector<'a>,
    stored: Vec<u8>,
}

impl Sorter<'_> {
    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Shuffle { partitioner, orders, sorts_items } = self.shuffle;
        let partition = partitioner.partition(key, self.partitions);
        if orders.is_empty() {
            return self.collector.push(partition, key, value);
        }
        self.stored.clear();
        orders.iter().for_each(|order| order.encode(key, &mut self.stored));
        if *sorts_items {
            self.stored.extend_from_slice(aggregate::Entry::parse(key, value)?.item);
        }
        let key_bytes = self.stored.len();
        [key, NEWLINE_BETWEEN.separator, value].iter().for_each(|bytes| self.stored.extend_from_slice(bytes));
        let (key, value) = self.stored.split_at(key_bytes);
        self.collector.push(partition, key, value)
    }
}
