//! Copying the records while commits go on: all of them, and then those that have changed meanwhile.

use super::generation::{Generation, Summary, Writes};
use super::{Head, Records};
use anyhow::{Result, ensure};
use gleaner_core::units::MIB;
use gleaner_worker::remove_all;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Files are compacted once they are this many times the live records, and the slack more.
const WASTE_FACTOR: u64 = 4;
const SLACK_BYTES: u64 = 32 * MIB;
/// sled has one lock for the batches of all databases, so these are short.
const BATCH_RECORDS_MAX: usize = 512;
const BATCH_BYTES_MAX: usize = 4 << 20;
/// After so many, commits wait for whatever is still to copy.
const CATCH_UPS_MAX: u32 = 8;

pub(super) struct Replica {
    generation: Generation,
    summary: Summary,
    batch: Writes,
    batch_bytes: usize,
}

impl Records {
    /// Makes a store in the folder, which holds the records as they were after one commit.
    pub fn copy_to(&self, folder: &Path) -> Result<Self> {
        let _alone = self.copying.lock();
        self.copy(folder.join("0"), |_, replica| Self::with(0, replica.generation, replica.summary))
    }

    /// Returns the size of the files before and after, if it did.
    pub fn compact_if_wasteful(&self) -> Result<Option<(u64, u64)>> {
        let Some(mut settled_bytes) = self.copying.try_lock() else { return Ok(None) };
        let (before, live_bytes) = (self.current().file_bytes()?, self.head.lock().summary.live_bytes);
        if before < (WASTE_FACTOR * live_bytes).max(2 * *settled_bytes) + SLACK_BYTES {
            return Ok(None);
        }
        // A failure is not tried again until the files have grown further.
        *settled_bytes = before / 2;
        let (old, number) = (self.current().folder.clone(), self.head.lock().number + 1);
        self.copy(old.with_file_name(number.to_string()), |head, replica| {
            (head.generation, head.summary, head.number) = (Arc::new(replica.generation), replica.summary, number);
        })?;
        remove_all(&old);
        let after = self.current().file_bytes()?;
        *settled_bytes = after.min(4 * WASTE_FACTOR * live_bytes);
        Ok(Some((before, after)))
    }

    /// No commit comes between the last catching up and `conclude`.
    pub(super) fn copy<T>(&self, folder: PathBuf, conclude: impl FnOnce(&mut Head, Replica) -> T) -> Result<T> {
        let (source, needed) = (self.current(), WASTE_FACTOR * self.head.lock().summary.live_bytes + SLACK_BYTES);
        ensure!(fs4::available_space(&source.folder)? > needed, "copying the records needs {} MiB free", needed / MIB);
        self.head.lock().changed = Some(BTreeSet::new());
        let copy = || {
            let generation = Generation::open(folder.clone())?;
            let mut replica = Replica { generation, summary: Summary::default(), batch: Writes::new(), batch_bytes: 0 };
            for entry in source.scan(&[]) {
                let (key, stored) = entry?;
                replica.write(key.to_vec(), Some(source.value(&stored)?))?;
            }
            for _ in 0..CATCH_UPS_MAX {
                let changed = self.head.lock().changed.replace(BTreeSet::new()).unwrap_or_default();
                replica.catch_up(&source, &changed)?;
                if changed.len() < BATCH_RECORDS_MAX {
                    break;
                }
            }
            let mut head = self.head.lock();
            replica.catch_up(&source, &head.changed.take().unwrap_or_default())?;
            ensure!(replica.summary.live_bytes == head.summary.live_bytes, "the copy differs from the records");
            // Half a completion must not outrank the generation that takes the next commit.
            replica.generation.complete(replica.summary).inspect_err(|_| remove_all(&folder))?;
            anyhow::Ok(conclude(&mut head, replica))
        };
        copy().inspect_err(|_| {
            self.head.lock().changed = None;
            remove_all(&folder);
        })
    }
}

impl Replica {
    fn catch_up(&mut self, source: &Generation, changed: &BTreeSet<Vec<u8>>) -> Result<()> {
        changed.iter().try_for_each(|key| self.write(key.clone(), source.get(key)?))?;
        self.apply()?;
        self.generation.sync()
    }

    fn write(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) -> Result<()> {
        self.batch_bytes += value.as_ref().map_or(0, Vec::len);
        self.batch.insert(key, value);
        if self.batch.len() >= BATCH_RECORDS_MAX || self.batch_bytes >= BATCH_BYTES_MAX { self.apply() } else { Ok(()) }
    }

    fn apply(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        self.summary = self.generation.apply(self.summary, std::mem::take(&mut self.batch))?;
        Ok(())
    }
}
