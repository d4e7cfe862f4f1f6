//! The blocks on this PC's disk, under a quota. The index is in memory, so a restart empties the cache.

mod disk;
mod file;
mod seal;

use crate::quota::{Part, Quota};
use anyhow::{Context, Result, ensure};
use disk::Disk;
use file::Spares;
pub use file::{CacheFile, remove_all};
use gleaner_core::units::{MIB, show_size};
use gleaner_core::{
    BlockId, Hash, JobId, Location, Piece, TaskInput, create_private_folder, encode, private_temporary_folder,
    reserve_room,
};
use gleaner_net::Receiver;
use parking_lot::Mutex;
use seal::Seal;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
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

#[derive(Default)]
struct Idle {
    /// Only these may leave copies. An attempt can outlive its job by a moment.
    jobs: HashSet<JobId>,
    /// A job sees only its own copies, so a hash tells it nothing of another's.
    ages: HashMap<(JobId, Piece), u64>,
    by_age: BTreeMap<u64, ((JobId, Piece), Copy)>,
    bytes: u64,
}

/// A piece as it lies in a file, which may hold others too.
#[derive(Clone)]
pub struct Copy {
    pub file: Arc<CacheFile>,
    pub range: Range<u64>,
    pub hash: Hash,
}

/// One attempt's share of the cache.
pub struct Room<'a> {
    cache: &'a Cache,
    job: JobId,
    _reserved: [Part<'a>; 2],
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
        let copy = idle.by_age[idle.ages.get(&key)?].1.clone();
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
        let copy = {
            let idle = self.idle.lock();
            idle.by_age[idle.ages.get(&(job, *piece))?].1.clone()
        };
        let is_sound = copy.file.data(copy.range.clone()).hash().is_ok_and(|hash| hash == copy.hash);
        let (key, mut idle) = ((job, *piece), self.idle.lock());
        if !is_sound {
            idle.remove(&key);
        } else if idle.ages.contains_key(&key) {
            idle.insert(key, copy.clone());
        }
        is_sound.then_some(copy)
    }

    pub fn admit(&self, job: JobId) {
        self.idle.lock().jobs.insert(job);
    }

    pub fn erase(&self, job: JobId) {
        let mut idle = self.idle.lock();
        idle.jobs.remove(&job);
        let keys: Vec<_> = idle.ages.keys().filter(|key| key.0 == job).copied().collect();
        keys.iter().for_each(|key| idle.remove(key));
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

impl Room<'_> {
    pub fn find(&self, piece: &Piece) -> Option<Copy> {
        self.cache.find(self.job, piece)
    }

    /// Reads the pieces into one file, and hands over each as it is complete.
    pub async fn receive(
        &self,
        pieces: &[Piece],
        source: &mut Receiver,
        mut take: impl FnMut(Piece, Copy),
    ) -> Result<()> {
        let file = self.new_file(Piece::total_bytes(pieces))?;
        let (mut writer, mut offset) = (File::options().write(true).open(file.path())?, 0);
        for &piece in pieces {
            let received = source.receive_section(piece.bytes, &mut writer).await;
            let hash = source.connection().report_any_damage(piece.block, received).await;
            let hash = hash.context("cannot fetch an input")?;
            take(piece, Copy { file: file.clone(), range: offset..offset + piece.bytes, hash });
            offset += piece.bytes;
        }
        Ok(())
    }

    pub fn keep(&self, piece: Piece, copy: Copy) {
        let (key, mut idle) = ((self.job, piece), self.cache.idle.lock());
        if idle.jobs.contains(&self.job) {
            idle.insert(key, copy);
        }
    }

    /// Keeps the copies that a later task may read.
    pub fn put_back(&self, inputs: &[TaskInput], mut copies: HashMap<Piece, Copy>) {
        for input in inputs {
            for (piece, copy) in input.pieces.iter().filter_map(|piece| copies.remove_entry(piece)) {
                if input.last_use { self.discard(&piece) } else { self.keep(piece, copy) }
            }
        }
    }

    fn discard(&self, piece: &Piece) {
        self.cache.idle.lock().remove(&(self.job, *piece));
    }

    /// A file of this length, with any content.
    pub fn new_file(&self, bytes: u64) -> Result<Arc<CacheFile>> {
        let spare = self.cache.spares.take();
        let file = self.cache.adopt(spare.unwrap_or_else(|| self.cache.new_path()));
        file.set_reusable(true);
        let sized = File::options().write(true).create(true).truncate(false).open(file.path()).and_then(|opened| {
            reserve_room(&opened, bytes)?;
            opened.set_len(bytes)
        });
        sized.with_context(|| format!("cannot write {}", file.path().display()))?;
        Ok(file)
    }
}

fn folder_key(pieces: &[Piece]) -> Piece {
    Piece { block: BlockId(Hash::of(&encode(pieces))), section: 0, bytes: Piece::total_bytes(pieces) }
}

impl Idle {
    /// Returns whether any could go.
    fn evict_oldest(&mut self) -> bool {
        let oldest = self.by_age.values().find(|(_, copy)| !copy.file.is_folder_in_use()).map(|(key, _)| *key);
        oldest.inspect(|key| self.remove(key)).is_some()
    }

    fn insert(&mut self, key: (JobId, Piece), copy: Copy) {
        self.remove(&key);
        let age = self.by_age.last_key_value().map_or(0, |(newest, _)| newest + 1);
        self.ages.insert(key, age);
        self.by_age.insert(age, (key, copy));
        self.bytes += key.1.bytes;
    }

    fn remove(&mut self, key: &(JobId, Piece)) {
        if let Some(age) = self.ages.remove(key) {
            self.by_age.remove(&age);
            self.bytes -= key.1.bytes;
        }
    }
}

impl Copy {
    pub fn location(&self) -> Location {
        (self.file.path().into(), self.range.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    const JOB: JobId = JobId(1);

    async fn add(cache: &Cache, number: u64) -> Piece {
        let content = vec![number as u8; 4096];
        let room = cache.reserve(JOB, 4096).await.unwrap();
        let file = room.new_file(4096).unwrap();
        fs::write(file.path(), &content).unwrap();
        let piece = Piece { block: BlockId::in_process(number), section: 0, bytes: 4096 };
        room.keep(piece, Copy { file, range: 0..4096, hash: Hash::of(&content) });
        piece
    }

    fn cache_of_three() -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path().join("cache"), 3 * 4096).unwrap();
        cache.admit(JOB);
        (folder, cache)
    }

    #[tokio::test]
    async fn the_oldest_copies_make_way_and_an_ended_job_leaves_nothing() {
        let (_folder, cache) = cache_of_three();
        let mut pieces = Vec::new();
        for number in 0..5 {
            pieces.push(add(&cache, number).await);
            assert!(cache.folder.read_dir().unwrap().count() <= 3);
        }
        let room = cache.reserve(JOB, 0).await.unwrap();
        assert_eq!(
            pieces.iter().map(|piece| room.find(piece).is_some()).collect::<Vec<_>>(),
            [false, false, true, true, true]
        );
        assert!(cache.reserve(JobId(2), 0).await.unwrap().find(&pieces[4]).is_none());
        assert!(cache.reserve(JOB, 4 * 4096).await.is_err());
        cache.erase(JOB);
        add(&cache, 9).await;
        cache.delete_spares();
        assert_eq!(cache.folder.read_dir().unwrap().count(), 0);
    }

    #[tokio::test]
    async fn two_grids_caches_share_one_quota_and_no_copy() {
        let (_folder, first) = cache_of_three();
        let second = first.beside().unwrap();
        second.admit(JOB);
        for number in 0..3 {
            let piece = add(&first, number).await;
            assert!(second.reserve(JOB, 0).await.unwrap().find(&piece).is_none());
        }
        add(&second, 7).await;
        assert_eq!([&first, &second].map(|cache| cache.folder.read_dir().unwrap().count()), [2, 1]);
        second.erase(JOB);
        assert_eq!(first.idle.lock().bytes, 2 * 4096);
        let _room = first.reserve(JOB, 2 * 4096).await.unwrap();
        assert_eq!(second.usable_bytes(), 4096);
    }

    #[tokio::test]
    async fn a_damaged_copy_is_not_used() {
        let (_folder, cache) = cache_of_three();
        let piece = add(&cache, 1).await;
        fs::write(cache.folder.join("0"), [2; 4096]).unwrap();
        assert!(cache.reserve(JOB, 0).await.unwrap().find(&piece).is_none());
        assert_eq!(cache.idle.lock().bytes, 0);
    }
}
