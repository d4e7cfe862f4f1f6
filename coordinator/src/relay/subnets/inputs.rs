//! The inputs that a job's later firings may need again. They stay until it ends, unless newer ones need the room.

use crate::server::HeldBlock;
use gleaner_core::{JobId, Piece};
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// Each is a file.
const PIECES_MAX: usize = 100_000;

pub struct Inputs {
    bytes_max: u64,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// A job sees only its own, so a hash tells it nothing of another's.
    jobs: HashMap<JobId, JobInputs>,
    by_age: BTreeMap<u64, (JobId, Piece, Arc<HeldBlock>)>,
    bytes: u64,
}

#[derive(Default)]
struct JobInputs {
    ages: HashMap<Piece, u64>,
    turns: Arc<tokio::sync::Mutex<()>>,
}

impl Inputs {
    pub fn new(bytes_max: u64) -> Self {
        Self { bytes_max, kept: Mutex::default() }
    }

    /// Only such a job's inputs are kept, since an attempt can outlive its job by a moment.
    pub fn admit(&self, job: JobId) {
        self.kept.lock().jobs.entry(job).or_default();
    }

    pub fn jobs(&self) -> Vec<JobId> {
        self.kept.lock().jobs.keys().copied().collect()
    }

    pub fn turns(&self, job: JobId) -> Arc<tokio::sync::Mutex<()>> {
        self.kept.lock().jobs.get(&job).map(|inputs| inputs.turns.clone()).unwrap_or_default()
    }

    pub fn find(&self, job: JobId, piece: Piece) -> Option<Arc<HeldBlock>> {
        let mut kept = self.kept.lock();
        let age = *kept.jobs.get(&job)?.ages.get(&piece)?;
        let block = kept.remove(age).filter(|block| !block.is_lost())?;
        kept.add(job, piece, block.clone());
        Some(block)
    }

    /// What is kept takes at most half of the disk that there is for it, so that sub-nets have the rest.
    pub fn keep(&self, job: JobId, piece: Piece, block: Arc<HeldBlock>, free_disk_bytes: u64) {
        let mut kept = self.kept.lock();
        kept.add(job, piece, block);
        let bytes_max = self.bytes_max.min(kept.bytes.midpoint(free_disk_bytes));
        while kept.bytes > bytes_max || kept.by_age.len() > PIECES_MAX {
            kept.remove_oldest();
        }
    }

    pub fn erase(&self, job: JobId) {
        let mut kept = self.kept.lock();
        for age in kept.jobs.remove(&job).into_iter().flat_map(|inputs| inputs.ages.into_values()) {
            kept.remove(age);
        }
    }
}

impl Kept {
    fn add(&mut self, job: JobId, piece: Piece, block: Arc<HeldBlock>) {
        let Some(inputs) = self.jobs.get_mut(&job).filter(|inputs| !inputs.ages.contains_key(&piece)) else { return };
        let age = self.by_age.last_key_value().map_or(0, |(newest, _)| newest + 1);
        inputs.ages.insert(piece, age);
        self.by_age.insert(age, (job, piece, block));
        self.bytes += piece.bytes;
    }

    fn remove(&mut self, age: u64) -> Option<Arc<HeldBlock>> {
        let (job, piece, block) = self.by_age.remove(&age)?;
        self.jobs.get_mut(&job).map(|inputs| inputs.ages.remove(&piece));
        self.bytes -= piece.bytes;
        Some(block)
    }

    fn remove_oldest(&mut self) {
        self.by_age.keys().next().copied().map(|oldest| self.remove(oldest));
    }
}
