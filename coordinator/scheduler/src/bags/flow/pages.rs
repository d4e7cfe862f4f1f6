//! A run's records, stored in pages of neighbours, because a stored record costs far more than a small token.

use crate::BagRecords;
use anyhow::Result;
use gleaner_core::decode;
use std::collections::BTreeMap;

/// A larger record is stored by itself, so that its neighbours' changes do not rewrite it.
const SHARED_BYTES_MAX: usize = 128;
/// Set in a page's key. A run's own keys are all below it.
const PAGE_BIT: u64 = 1 << 62;

/// By the lowest byte of their keys.
type Page = BTreeMap<u8, Vec<u8>>;

/// `changes` reports each record that has changed, with `None` for one that has gone.
pub fn save(records: &mut BagRecords, changes: impl FnOnce(&mut dyn FnMut(u64, Option<Vec<u8>>))) {
    let mut open: Option<(u64, Page)> = None;
    let close = |records: &mut BagRecords, (key, page): (u64, Page)| match page.is_empty() {
        true => records.remove(key),
        false => records.put(key, &page),
    };
    changes(&mut |key, value| {
        let page_key = PAGE_BIT | key >> 8;
        open.take_if(|(open_key, _)| *open_key != page_key).into_iter().for_each(|page| close(records, page));
        let stored = || (page_key, records.get(page_key).ok().flatten().unwrap_or_default());
        let (_, page) = open.get_or_insert_with(stored);
        page.remove(&(key as u8));
        match value {
            Some(value) if value.len() > SHARED_BYTES_MAX => records.put_encoded(key, value),
            shared => {
                page.extend(shared.map(|value| (key as u8, value)));
                records.remove(key);
            }
        }
    });
    open.into_iter().for_each(|page| close(records, page));
}

/// In the order of their keys.
pub fn load(records: &BagRecords) -> Result<Vec<(u64, Vec<u8>)>> {
    let mut all = Vec::new();
    for (key, value) in records.encoded().filter(|(key, _)| *key < 2 * PAGE_BIT) {
        match key & PAGE_BIT {
            0 => all.push((key, value.into())),
            _ => all.extend(
                decode::<Page>(value)?.into_iter().map(|(low, value)| ((key ^ PAGE_BIT) << 8 | u64::from(low), value)),
            ),
        }
    }
    all.sort_unstable_by_key(|(key, _)| *key);
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_that_grow_shrink_and_go_load_as_they_were_saved_from_few_pages() {
        let (mut random, mut records, mut expected) =
            (fastrand::Rng::with_seed(1), BagRecords::default(), BTreeMap::new());
        for _ in 0..50 {
            save(&mut records, |write| {
                for key in std::iter::repeat_with(|| random.u64(..2000)).take(300).collect::<Vec<_>>() {
                    let value = random
                        .choice([None, Some(3), Some(3), Some(3), Some(200)])
                        .flatten()
                        .map(|bytes| vec![key as u8; bytes]);
                    expected.remove(&key);
                    expected.extend(value.clone().map(|value| (key, value)));
                    write(key, value);
                }
            });
            assert!(load(&records).unwrap() == Vec::from_iter(expected.clone()));
            assert_eq!(records.keys().count(), 8 + expected.values().filter(|value| value.len() > 3).count());
        }
    }
}
