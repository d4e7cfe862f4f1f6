//! Keyed records, made durable in groups. No other module knows sled.

mod copying;
mod generation;
mod reserve;
mod salvage;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail};
use generation::{Generation, Summary, Writes};
use gleaner_core::{create_private_folder, decode, encode};
use gleaner_scheduler::Change;
use gleaner_worker::remove_all;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

/// The first byte of each kind of key. The scheduler has its own.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Table {
    Audit = b'A',
    Authority = b'a',
    Blocks = gleaner_catalog::BLOCKS_PREFIX,
    Fetched = b'f',
    History = b'h',
    Invites = b'i',
    Tokens = b'k',
    LastToken = b'l',
    Members = b'm',
    Numbers = b'n',
    Policy = b'p',
    Releases = b'r',
    Uploads = gleaner_catalog::UPLOADS_PREFIX,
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
    head: Mutex<Head>,
    /// Held while a copy is made. It has the size of the files after the last compaction.
    copying: Mutex<u64>,
}

struct Head {
    number: u64,
    generation: Arc<Generation>,
    summary: Summary,
    /// While a copy is made, the keys that it must look at again.
    changed: Option<BTreeSet<Vec<u8>>>,
}

impl Records {
    pub fn open(folder: &Path) -> Result<Self> {
        match Self::open_despite_loss(folder)? {
            (records, None) => Ok(records),
            (_, Some(loss)) => bail!("the state in {} is damaged: {loss}", folder.display()),
        }
    }

    /// Also says whether records have been lost. The next commit accepts that.
    pub fn open_despite_loss(folder: &Path) -> Result<(Self, Option<String>)> {
        let open = || {
            create_private_folder(folder)?;
            let path = |number: u64| folder.join(number.to_string());
            let (number, numbers) = generations(folder)?;
            let generation = Generation::open(path(number))?;
            let (summary, loss) = generation.audit()?;
            if !Generation::is_complete(&path(number)) {
                generation.complete(summary)?;
            }
            numbers.into_iter().filter(|other| *other != number).for_each(|other| remove_all(&path(other)));
            anyhow::Ok((Self::with(number, generation, summary), loss))
        };
        open().with_context(|| format!("cannot open the state in {}", folder.display()))
    }

    pub fn load<K: DeserializeOwned, V: DeserializeOwned>(&self, table: Table) -> Result<Vec<(K, V)>> {
        let decoded = |(key, value): (Vec<u8>, Result<Vec<u8>>)| Ok((decode(&key[1..])?, decode(&value?)?));
        self.scan(&[table as u8]).map(|record| decoded(record?)).collect()
    }

    pub fn load_raw(&self, prefix: u8) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        self.scan(&[prefix]).map(|record| record.and_then(|(key, value)| Ok((key, value?)))).collect()
    }

    /// In the order of their keys. The scan can go on past a damaged value.
    pub fn scan(&self, prefix: &[u8]) -> impl Iterator<Item = Result<(Vec<u8>, Result<Vec<u8>>)>> + use<> {
        let generation = self.current();
        generation.scan(prefix).map(move |entry| Ok(entry.map(|(key, it)| (key.to_vec(), generation.value(&it)))?))
    }

    /// All of the changes survive a power cut, or none.
    pub fn commit(&self, changes: Vec<Change>) -> Result<()> {
        let (mut head, mut writes) = (self.head.lock(), Writes::new());
        for change in changes {
            match change {
                Change::Put { key, value } => drop(writes.insert(key, Some(value))),
                Change::Delete { prefix } => {
                    let pending = writes.range_mut(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
                    pending.for_each(|(_, value)| *value = None);
                    for entry in head.generation.scan(&prefix) {
                        writes.insert(entry?.0.to_vec(), None);
                    }
                }
            }
        }
        if let Some(changed) = &mut head.changed {
            changed.extend(writes.keys().cloned());
        }
        head.summary = head.generation.apply(head.summary, writes)?;
        head.generation.sync()?;
        head.generation.testify(head.summary)
    }

    fn with(number: u64, generation: Generation, summary: Summary) -> Self {
        let head = Head { number, generation: Arc::new(generation), summary, changed: None };
        Self { head: Mutex::new(head), copying: Mutex::new(0) }
    }

    fn current(&self) -> Arc<Generation> {
        self.head.lock().generation.clone()
    }
}

/// The number of the one in use, and those of all.
fn generations(folder: &Path) -> Result<(u64, Vec<u64>)> {
    let names = folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    let numbers: Vec<u64> = names.iter().filter_map(|name| name.to_str()?.parse().ok()).collect();
    let rank = |number: &u64| (Generation::is_complete(&folder.join(number.to_string())), *number);
    Ok((numbers.iter().copied().max_by_key(rank).unwrap_or(0), numbers))
}
