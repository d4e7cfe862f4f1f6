//! Small keyed records, made durable in groups. No other module knows sled.

use anyhow::{Context, Result, ensure};
use gleaner_core::{decode, encode, sync_folder};
use gleaner_scheduler::Change;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

/// sled writes a node of over 128 KiB to a file of its own, which it never syncs. So a long value is
/// stored in parts, each under the key and a number, and the first part starts with their count.
const PART_BYTES: usize = 2048;
const CACHE_BYTES: u64 = 64 << 20;

/// The first byte of each kind of key. The scheduler has its own.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Table {
    Authority = b'a',
    Blocks = b'b',
    History = b'h',
    Invites = b'i',
    Tokens = b'k',
    LastToken = b'l',
    Members = b'm',
    Policy = b'p',
    Releases = b'r',
    Uploads = b'u',
}

impl Table {
    pub fn put(self, key: &impl Serialize, value: &impl Serialize) -> Change {
        Change::Put { key: self.key(key), value: encode(value) }
    }

    /// No encoded key is the start of another of its type, so this removes one record.
    pub fn delete(self, key: &impl Serialize) -> Change {
        Change::Delete { prefix: self.key(key) }
    }

    fn key(self, key: &impl Serialize) -> Vec<u8> {
        encode(&(self as u8, key))
    }
}

pub struct Records {
    database: sled::Db,
    /// On Linux, sled's own flush does not survive a power cut.
    file: File,
}

impl Records {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            let database = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None).open()?;
            let file = File::options().write(true).open(folder.join("db"))?;
            File::options().write(true).open(folder.join("conf"))?.sync_all()?;
            folder.ancestors().take(2).try_for_each(sync_folder)?;
            anyhow::Ok(Self { database, file })
        };
        open().with_context(|| format!("cannot open the state in {}", folder.display()))
    }

    pub fn load<K: DeserializeOwned, V: DeserializeOwned>(&self, table: Table) -> Result<Vec<(K, V)>> {
        self.load_raw(table as u8)?.iter().map(|(key, value)| Ok((decode(&key[1..])?, decode(value)?))).collect()
    }

    pub fn load_raw(&self, prefix: u8) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let mut records: Vec<(Vec<u8>, Vec<u8>)> = Vec::new();
        let mut parts_owed = 0;
        for entry in self.database.scan_prefix([prefix]) {
            let (key, part) = entry?;
            let (key, number) = key.split_last_chunk().context("a key is malformed")?;
            if u32::from_be_bytes(*number) == 0 {
                ensure!(parts_owed == 0, "a record is incomplete");
                let (count, value) = part.split_first_chunk().context("a record is malformed")?;
                parts_owed = u32::from_be_bytes(*count);
                records.push((key.to_vec(), value.to_vec()));
            } else if let Some((_, value)) = records.last_mut().filter(|_| parts_owed > 0) {
                // Parts past the count are left over from a longer value.
                value.extend_from_slice(&part);
                parts_owed -= 1;
            }
        }
        ensure!(parts_owed == 0, "a record is incomplete");
        Ok(records)
    }

    /// All of the changes survive a power cut, or none.
    pub fn commit(&self, changes: Vec<Change>) -> Result<()> {
        let mut writes: BTreeMap<Vec<u8>, Option<Vec<u8>>> = BTreeMap::new();
        for change in changes {
            match change {
                Change::Put { key, value } => {
                    let further_parts = (value.len().saturating_sub(1) / PART_BYTES) as u32;
                    let (first, rest) = value.split_at(value.len().min(PART_BYTES));
                    let parts = [[&further_parts.to_be_bytes(), first].concat()]
                        .into_iter()
                        .chain(rest.chunks(PART_BYTES).map(Vec::from));
                    writes.extend(
                        parts
                            .zip(0u32..)
                            .map(|(part, number)| ([&key[..], &number.to_be_bytes()].concat(), Some(part))),
                    );
                }
                Change::Delete { prefix } => {
                    let pending = writes.range_mut(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
                    pending.for_each(|(_, value)| *value = None);
                    for key in self.database.scan_prefix(&prefix).keys() {
                        writes.insert(key?.to_vec(), None);
                    }
                }
            }
        }
        let mut batch = sled::Batch::default();
        for (key, value) in writes {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        self.database.apply_batch(batch)?;
        self.database.flush()?;
        Ok(self.file.sync_all()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_any_size_grow_shrink_and_go_without_an_unsynced_blob() {
        let folder = tempfile::tempdir().unwrap();
        let records = Records::open(folder.path()).unwrap();
        let mut expected = BTreeMap::new();
        let sizes = [0, 1, PART_BYTES - 2, PART_BYTES - 1, PART_BYTES, 1_000_000, 2 * PART_BYTES, 5];
        for (round, size) in sizes.into_iter().enumerate() {
            let (kept, dropped, value) = ([1u64, 129][round % 2], 300 + round as u64, vec![round as u8; size]);
            let table = Table::Blocks;
            records
                .commit(vec![table.put(&kept, &value), table.put(&dropped, &value), table.delete(&dropped)])
                .unwrap();
            expected.insert(kept, value);
            assert!(BTreeMap::from_iter(records.load::<u64, Vec<u8>>(table).unwrap()) == expected);
            assert_eq!(folder.path().join("blobs").read_dir().unwrap().count(), 0);
        }
        records.commit(vec![Table::Blocks.delete(&1u64), Table::Blocks.delete(&129u64)]).unwrap();
        assert!(records.database.is_empty());
    }
}
