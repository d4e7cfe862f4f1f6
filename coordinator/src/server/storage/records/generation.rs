//! One sled database, with the file of its long values. Compaction replaces it by another.

use anyhow::{Result, ensure};
use gleaner_core::{Hash, decode, encode, sync_folder, write_private_file};
use positioned_io::{ReadAt, WriteAt};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// sled writes a value about four times, and never syncs a node of over 128 KiB. So a longer value goes in a file.
pub const INLINE_BYTES_MAX: usize = 2048;
const CACHE_BYTES: u64 = 64 << 20;
/// What sled spends on a record beyond its key and value, roughly.
const OVERHEAD_BYTES: u64 = 16;
const SUMMARY_KEY: [u8; 1] = [0];
const WITNESS_NAME: &str = "witness";

/// `None` removes the record.
pub type Writes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

pub struct Generation {
    pub folder: PathBuf,
    database: sled::Db,
    /// On Linux, sled's own flush does not survive a power cut.
    database_file: File,
    values: File,
}

/// Written with each commit. sled passes over a damaged stretch of its log in silence, and this gives it away.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub commits: u64,
    pub live_bytes: u64,
    hashes: u64,
}

#[derive(Serialize, Deserialize)]
enum Stored<'a> {
    Inline(&'a [u8]),
    InFile { offset: u64, bytes: u64, hash: Hash },
}

impl Generation {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let database = sled::Config::new().path(&folder).cache_capacity(CACHE_BYTES).flush_every_ms(None).open()?;
        let open = |name| File::options().read(true).write(true).create(true).truncate(false).open(folder.join(name));
        let (database_file, values) = (open("db")?, open("values")?);
        open("conf")?.sync_all()?;
        folder.ancestors().take(3).filter(|above| above.is_dir()).try_for_each(sync_folder)?;
        Ok(Self { folder, database, database_file, values })
    }

    pub fn is_complete(folder: &Path) -> bool {
        folder.join(WITNESS_NAME).exists()
    }

    /// From now on, this is the generation that a start opens.
    pub fn complete(&self, summary: Summary) -> Result<()> {
        write_private_file(&self.folder.join(WITNESS_NAME), &witness(summary.commits))
    }

    /// Notes outside sled how far it has come. This is not synced: a witness that lags accuses nobody wrongly.
    pub fn testify(&self, summary: Summary) -> Result<()> {
        let mut file = File::options().write(true).open(self.folder.join(WITNESS_NAME))?;
        Ok(file.write_all_at(0, &witness(summary.commits))?)
    }

    /// The summary of the records that are there, and what shows that some are not.
    pub fn audit(&self) -> Result<(Summary, Option<String>)> {
        let claimed: Summary = self.database.get(SUMMARY_KEY)?.map_or(Ok(Summary::default()), |it| decode(&it))?;
        let mut found = Summary { commits: claimed.commits, ..Summary::default() };
        for entry in self.scan(&[]) {
            let (key, stored) = entry?;
            found.count(&key, &stored, u64::wrapping_add)?;
        }
        let testimony = fs::read(self.folder.join(WITNESS_NAME)).unwrap_or_default();
        let witnessed = testimony.first_chunk().map(|commits| u64::from_le_bytes(*commits));
        let witnessed = witnessed.filter(|commits| testimony == witness(*commits)).unwrap_or(0);
        let loss = match witnessed.saturating_sub(claimed.commits) {
            0 => (found != claimed).then(|| "some records have been lost or altered".into()),
            lost => Some(format!("the last {lost} of {witnessed} commits have been lost")),
        };
        Ok((found, loss))
    }

    /// Keys, each with what [`Self::value`] takes.
    pub fn scan(&self, prefix: &[u8]) -> impl Iterator<Item = sled::Result<(sled::IVec, sled::IVec)>> + use<> {
        self.database.scan_prefix(prefix).filter(|entry| !matches!(entry, Ok((key, _)) if **key == SUMMARY_KEY))
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.database.get(key)?.map(|stored| self.value(&stored)).transpose()
    }

    pub fn value(&self, stored: &[u8]) -> Result<Vec<u8>> {
        match Stored::parse(stored)? {
            Stored::Inline(value) => Ok(value.into()),
            Stored::InFile { offset, bytes, hash } => {
                let mut value = vec![0; bytes as usize];
                let is_intact = self.values.read_exact_at(offset, &mut value).is_ok() && Hash::of(&value) == hash;
                ensure!(is_intact, "the value at byte {offset} of {} is damaged", self.folder.join("values").display());
                Ok(value)
            }
        }
    }

    /// Applies all of the writes or none. They are durable after [`Self::sync`].
    pub fn apply(&self, mut summary: Summary, writes: Writes) -> Result<Summary> {
        let (mut batch, start) = (sled::Batch::default(), self.values.metadata()?.len());
        let mut long_values = Vec::new();
        for (key, value) in writes {
            if let Some(old) = self.database.get(&key)? {
                summary.count(&key, &old, u64::wrapping_sub)?;
            }
            let Some(value) = value else {
                batch.remove(key);
                continue;
            };
            let stored = if value.len() <= INLINE_BYTES_MAX {
                encode(&Stored::Inline(&value))
            } else {
                let offset = start + long_values.len() as u64;
                long_values.extend_from_slice(&value);
                encode(&Stored::InFile { offset, bytes: value.len() as u64, hash: Hash::of(&value) })
            };
            summary.count(&key, &stored, u64::wrapping_add)?;
            batch.insert(key, stored);
        }
        if !long_values.is_empty() {
            self.values.try_clone()?.write_all_at(start, &long_values)?;
            self.values.sync_data()?;
        }
        summary.commits += 1;
        batch.insert(&SUMMARY_KEY, encode(&summary));
        self.database.apply_batch(batch)?;
        Ok(summary)
    }

    pub fn sync(&self) -> Result<()> {
        self.database.flush()?;
        Ok(self.database_file.sync_all()?)
    }

    pub fn file_bytes(&self) -> Result<u64> {
        Ok(self.database_file.metadata()?.len() + self.values.metadata()?.len())
    }
}

impl Summary {
    fn count(&mut self, key: &[u8], stored: &[u8], combine: fn(u64, u64) -> u64) -> Result<()> {
        let bytes = match Stored::parse(stored)? {
            Stored::Inline(value) => value.len() as u64,
            Stored::InFile { bytes, .. } => bytes,
        };
        let hash = Hash::of(&[&key.len().to_le_bytes()[..2], key, stored].concat()).0;
        self.hashes = combine(self.hashes, u64::from_le_bytes(*hash.first_chunk().expect("a hash has 32 bytes")));
        self.live_bytes = combine(self.live_bytes, key.len() as u64 + bytes + OVERHEAD_BYTES);
        Ok(())
    }
}

impl<'a> Stored<'a> {
    fn parse(stored: &'a [u8]) -> Result<Self> {
        Ok(postcard::from_bytes(stored)?)
    }
}

fn witness(commits: u64) -> Vec<u8> {
    [commits.to_le_bytes(), (!commits).to_le_bytes()].concat()
}
