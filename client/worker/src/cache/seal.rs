//! Noticing that an unpacked folder has been damaged while it lay in the cache.

use gleaner_core::units::KIB;
use gleaner_core::{FileOnDemand, Hash, JobId, encode};
use parking_lot::Mutex;
use std::fs;
use std::path::Path;
use std::time::Instant;
use walkdir::WalkDir;

/// A folder from a tar of up to this size is read before every task.
const SMALL_BYTES_MAX: u64 = 256 * KIB;
/// A larger one is read for each new job, and again whenever this many times as long has passed as that took.
const REST_PER_READING: u32 = 50;

pub struct Seal {
    hash: Hash,
    is_small: bool,
    trust: Mutex<Trust>,
}

struct Trust {
    newest_job: JobId,
    until: Instant,
}

impl Seal {
    pub fn of(folder: &Path, tar_bytes: u64, job: JobId) -> Self {
        let (hash, until) = read(folder);
        Self { hash, is_small: tar_bytes <= SMALL_BYTES_MAX, trust: Mutex::new(Trust { newest_job: job, until }) }
    }

    /// Whether a task of this job may use the folder. It blocks.
    pub fn holds(&self, folder: &Path, job: JobId) -> bool {
        if self.is_small {
            return read(folder).0 == self.hash;
        }
        let mut trust = self.trust.lock();
        if job <= trust.newest_job && Instant::now() < trust.until {
            return true;
        }
        let (hash, until) = read(folder);
        let is_intact = hash == self.hash;
        *trust = Trust { newest_job: job.max(trust.newest_job), until: if is_intact { until } else { Instant::now() } };
        is_intact
    }
}

/// The hash of all names, contents and links, and when the next reading is due.
fn read(folder: &Path) -> (Hash, Instant) {
    let (start, mut hash) = (Instant::now(), Hash([0; 32]));
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().flatten() {
        let path = entry.path();
        let content = if entry.file_type().is_file() {
            entry.metadata().ok().and_then(|metadata| FileOnDemand::data(path.into(), 0..metadata.len()).hash().ok())
        } else {
            fs::read_link(path).ok().map(|target| Hash::of(target.as_os_str().as_encoded_bytes()))
        };
        hash = Hash::of(&encode(&(hash, path.as_os_str().as_encoded_bytes(), content)));
    }
    (hash, Instant::now() + start.elapsed() * REST_PER_READING)
}
