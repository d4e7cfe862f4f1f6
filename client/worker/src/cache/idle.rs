//! The copies that no attempt has reserved room for, from the oldest to the newest.

use super::Copy;
use gleaner_core::{JobId, Piece};
use std::collections::{BTreeMap, HashMap, HashSet};

#[derive(Default)]
pub struct Idle {
    /// Only these may leave copies. An attempt can outlive its job by a moment.
    pub jobs: HashSet<JobId>,
    /// A job sees only its own copies, so a hash tells it nothing of another's.
    ages: HashMap<(JobId, Piece), u64>,
    by_age: BTreeMap<u64, ((JobId, Piece), Copy)>,
    pub bytes: u64,
}

impl Idle {
    pub fn get(&self, key: &(JobId, Piece)) -> Option<Copy> {
        Some(self.by_age[self.ages.get(key)?].1.clone())
    }

    pub fn contains(&self, key: &(JobId, Piece)) -> bool {
        self.ages.contains_key(key)
    }

    pub fn erase(&mut self, job: JobId) {
        self.jobs.remove(&job);
        let keys: Vec<_> = self.ages.keys().filter(|key| key.0 == job).copied().collect();
        keys.iter().for_each(|key| self.remove(key));
    }

    /// Returns whether any could go.
    pub fn evict_oldest(&mut self) -> bool {
        let oldest = self.by_age.values().find(|(_, copy)| !copy.file.is_folder_in_use()).map(|(key, _)| *key);
        oldest.inspect(|key| self.remove(key)).is_some()
    }

    pub fn insert(&mut self, key: (JobId, Piece), copy: Copy) {
        self.remove(&key);
        let age = self.by_age.last_key_value().map_or(0, |(newest, _)| newest + 1);
        self.ages.insert(key, age);
        self.by_age.insert(age, (key, copy));
        self.bytes += key.1.bytes;
    }

    pub fn remove(&mut self, key: &(JobId, Piece)) {
        if let Some(age) = self.ages.remove(key) {
            self.by_age.remove(&age);
            self.bytes -= key.1.bytes;
        }
    }
}
