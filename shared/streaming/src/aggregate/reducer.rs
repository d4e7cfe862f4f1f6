//! The result for each key, from pairs that are sorted by key and then by item.

use super::{Entry, Function, Total, java, quote};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

/// What one count costs in a tree whose nodes are half full.
const COUNT_BYTES: usize = 40;

pub struct Reducer<F> {
    emit: F,
    group: Option<Group>,
    counts_max: usize,
}

struct Group {
    key: Vec<u8>,
    name_bytes: usize,
    function: Function,
    item: Vec<u8>,
    total: Total,
    /// How many of the items before this one had each count.
    counts: BTreeMap<i64, u64>,
}

impl<F: FnMut(&[u8], &[u8]) -> Result<()>> Reducer<F> {
    pub fn new(memory_bytes: usize, emit: F) -> Self {
        Self { emit, group: None, counts_max: memory_bytes / COUNT_BYTES }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let entry = Entry::parse(key, value)?;
        let (function, total) = (entry.function, entry.total()?);
        match self.group.as_mut().filter(|group| group.key == key) {
            Some(group) if group.item == entry.item => group.total.add(function, total),
            Some(group) => {
                group.end_item();
                ensure!(
                    group.counts.len() <= self.counts_max,
                    "the histogram {} has more than {} different counts; raise --memory (on a grid, the client's)",
                    quote(entry.name),
                    self.counts_max
                );
                entry.item.clone_into(&mut group.item);
                group.total = total;
            }
            None => {
                self.end_group()?;
                let (key, name_bytes, item) = (key.into(), entry.name.len(), entry.item.into());
                self.group = Some(Group { key, name_bytes, function, item, total, counts: BTreeMap::new() });
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_group()
    }

    fn end_group(&mut self) -> Result<()> {
        let Some(mut group) = self.group.take() else { return Ok(()) };
        group.end_item();
        let report = match group.function {
            Function::Distinct => group.counts.values().sum::<u64>().to_string().into(),
            Function::Histogram => describe(&group.counts).into(),
            _ => group.total.into_text(),
        };
        (self.emit)(&group.key[group.key.len() - group.name_bytes..], &report)
    }
}

impl Group {
    fn end_item(&mut self) {
        if let (Function::Distinct | Function::Histogram, Total::Long(count)) = (self.function, &self.total) {
            *self.counts.entry(*count).or_default() += 1;
        }
    }
}

/// The number of items, and the least, median, greatest, mean and standard deviation of their counts.
fn describe(counts: &BTreeMap<i64, u64>) -> String {
    let rising = || counts.iter().flat_map(|(&count, &items)| std::iter::repeat_n(count, items as usize));
    let items = rising().count();
    let [least, median, greatest] = [0, items / 2, items - 1].map(|place| rising().nth(place).unwrap_or_default());
    let mean = rising().fold(0, i64::wrapping_add) as f64 / items as f64;
    let squares: f64 = rising().map(|count| count as f64 - mean).map(|offset| offset * offset).sum();
    let [mean, deviation] = [mean, (squares / items as f64).sqrt()].map(java::show_double);
    format!("{items}\t{least}\t{median}\t{greatest}\t{mean}\t{deviation}")
}
