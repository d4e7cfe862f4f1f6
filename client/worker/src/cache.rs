//! The blocks on this PC's disk, under a quota. The index is in memory, so a restart empties the cache.

mod disk;
mod file;
mod idle;
mod room;
mod seal;
#[cfg(test)]
mod tests;

use crate::quota::Quota;
use anyhow::{Context, Result, ensure};
use disk::Disk;
use file::Spares;
pub use file::{CacheFile, remove_all};
use gleaner_core::units::{MIB, show_size};
use gleaner_core::{BlockId, Hash, JobId, Location, Piece, create_private_folder, encode, private_temporary_folder};
use idle::Idle;
use parking_lot::Mutex;
pub use room::Room;
use seal::Seal;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// What the cache leaves free on the owner's disk.
const OWNERS_RESERVE_BYTES: u64 = 64 * MIB;
/// With less than this free, any write may fail.
const FULL_BELOW_BYTES: u64 = MIB;
/// Owns the environments, which outlive the job that brought them. No job has this number.
pub const ANY_JOB: JobId = JobId(0);

/// Running attempts reserve their part of the quota, and idle copies fill what is left.
pub struct Cache {
    pub folder: PathBuf,
    quota: Quota,
    disk: Arc<Disk>,
    /// Its quota is the whole disk's.
    is_first: bool,
    files_made: AtomicU64,
    idle: Arc<Mutex<Idle>>,
    spares: Arc<Spares>,
}

/// A piece as it lies in a file, which may hold others too.
#[derive(Clone)]
pub struct Copy {
    pub file: Arc<CacheFile>,
    pub range: Range<u64>,
    pub hash: Hash,
}

impl Cache {
    /// Each start has a folder of its own, because the runners of a killed client may still be using the last.
    pub fn open(parent: PathBuf, quota_bytes: u64) -> Result<Self> {
        create_private_folder(&parent)?;
        let unusable = || format!("cannot use {}", parent.display());
        parent.read_dir().with_context(unusable)?.flatten().for_each(|old| remove_all(&old.path()));
        Self::on(Arc::new(Disk::new(quota_bytes)), &parent, true)
    }

    /// One for another coordinator, under the same quota.
    pub fn beside(&self) -> Result<Self> {
        Self::on(self.disk.clone(), self.folder.parent().expect("it was made in one"), false)
    }

    fn on(disk: Arc<Disk>, parent: &Path, is_first: bool) -> Result<Self> {
        let folder = private_temporary_folder(parent).with_context(|| format!("cannot use {}", parent.display()))?;
        let cache = Self {
            folder: folder.keep(),
            quota: Quota::new(disk.quota.limit()),
            disk,
            is_first,
            files_made: AtomicU64::new(0),
            idle: Arc::default(),
            spares: Arc::default(),
        };
        cache.disk.add(&cache);
        Ok(cache)
    }

    /// Waits until other attempts leave this much room, and evicts the oldest copies to make it.
    pub async fn reserve(&self, job: JobId, bytes: u64) -> Result<Room<'_>> {
        ensure!(
            bytes <= self.quota.limit(),
            "the task needs {} of disk, more than this client's --cache",
            show_size(bytes)
        );
        let reserved = [self.quota.take(bytes).await, self.disk.quota.take(bytes).await];
        self.evict();
        // This attempt's files will be made from those that remain.
        self.spares.delete_beyond(bytes);
        Ok(Room { cache: self, job, _reserved: reserved })
    }

    pub fn set_quota(&self, bytes: u64) {
        self.quota.set_limit(bytes);
        if self.is_first {
            self.disk.quota.set_limit(bytes);
        }
        self.evict();
    }

    fn evict(&self) {
        let mut idle = self.idle.lock();
        while idle.bytes + self.quota.taken() > self.quota.limit() && idle.evict_oldest() {}
        drop(idle);
        self.disk.evict_for(self);
    }

    /// The most that one task could use now: the quota, unless the disk is fuller than that.
    pub fn usable_bytes(&self) -> u64 {
        let own = self.idle.lock().bytes + self.quota.taken();
        let free = fs4::available_space(&self.folder).unwrap_or(0).saturating_sub(OWNERS_RESERVE_BYTES);
        let taken_by_others = self.disk.quota.taken().saturating_sub(self.quota.taken());
        self.quota.limit().min(free + own).min(self.disk.quota.limit().saturating_sub(taken_by_others))
    }

    pub fn is_disk_full(&self) -> bool {
        fs4::available_space(&self.folder).is_ok_and(|free| free < FULL_BELOW_BYTES)
    }

    /// The folder that was unpacked from these pieces, unless it has been damaged. It blocks.
    /// Its owner is the job that wants it, or any job.
    pub fn find_folder(&self, owner: JobId, job: JobId, pieces: &[Piece]) -> Option<Arc<CacheFile>> {
        let (key, mut idle) = ((owner, folder_key(pieces)), self.idle.lock());
        let copy = idle.get(&key)?;
        idle.insert(key, copy.clone());
        drop(idle);
        if copy.file.seal.get().is_some_and(|seal| seal.holds(copy.file.path(), job)) {
            return Some(copy.file);
        }
        tracing::warn!("{} is damaged, and is fetched again", copy.file.path().display());
        self.idle.lock().remove(&key);
        None
    }

    /// It blocks.
    pub fn keep_folder(&self, owner: JobId, job: JobId, pieces: &[Piece], folder: Arc<CacheFile>) {
        folder.seal.get_or_init(|| Seal::of(folder.path(), Piece::total_bytes(pieces), job));
        let (key, mut idle) = (folder_key(pieces), self.idle.lock());
        if owner == ANY_JOB || idle.jobs.contains(&owner) {
            idle.insert((owner, key), Copy { file: folder, range: 0..0, hash: key.block.0 });
        }
    }

    pub fn new_folder(&self) -> Result<Arc<CacheFile>> {
        let path = self.new_path();
        create_private_folder(&path)?;
        Ok(self.adopt(path))
    }

    /// Moves a file here from a runner's folder, which goes when the runner does.
    pub fn take_over(&self, path: &Path) -> std::io::Result<Arc<CacheFile>> {
        let own = self.new_path();
        std::fs::rename(path, &own).map(|()| self.adopt(own))
    }

    fn adopt(&self, path: PathBuf) -> Arc<CacheFile> {
        CacheFile::new(path, self.spares.clone())
    }

    fn new_path(&self) -> PathBuf {
        self.folder.join(self.files_made.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Reads the copy to check it. One that has been damaged is discarded.
    pub fn find(&self, job: JobId, piece: &Piece) -> Option<Copy> {
        let copy = self.idle.lock().get(&(job, *piece))?;
        let is_sound = copy.file.data(copy.range.clone()).hash().is_ok_and(|hash| hash == copy.hash);
        let (key, mut idle) = ((job, *piece), self.idle.lock());
        if !is_sound {
            idle.remove(&key);
        } else if idle.contains(&key) {
            idle.insert(key, copy.clone());
        }
        is_sound.then_some(copy)
    }

    pub fn admit(&self, job: JobId) {
        self.idle.lock().jobs.insert(job);
    }

    pub fn erase(&self, job: JobId) {
        self.idle.lock().erase(job);
        self.delete_spares();
    }

    /// The environments too.
    pub fn erase_all(&self) {
        *self.idle.lock() = Idle::default();
        self.delete_spares();
    }

    pub fn delete_spares(&self) {
        self.spares.delete_beyond(0);
    }

    pub fn jobs(&self) -> Vec<JobId> {
        self.idle.lock().jobs.iter().copied().collect()
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        remove_all(&self.folder);
    }
}

fn folder_key(pieces: &[Piece]) -> Piece {
    Piece { block: BlockId(Hash::of(&encode(pieces))), section: 0, bytes: Piece::total_bytes(pieces) }
}

impl Copy {
    pub fn location(&self) -> Location {
        (self.file.path().into(), self.range.clone())
    }
}
