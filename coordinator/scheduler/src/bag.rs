//! What the scheduler needs from a kind of job.

use crate::Task;
use anyhow::Result;
use gleaner_core::{Block, Encoded, TaskId, decode, encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;

/// Three of the paper's four procedures. The other, processing, is named by each task and runs on a worker.
///
/// A job is finished when its bag has no task and every task that it made has been accepted.
pub trait Bag: Send {
    fn has_task(&self) -> bool;

    /// Called only after `has_task`. The id must be new to the job.
    fn make_task(&mut self, records: &mut BagRecords) -> (TaskId, Task);

    /// Called once for each task, however often it runs. An error fails the job.
    fn accept(&mut self, task: TaskId, outputs: &[Block], records: &mut BagRecords) -> Result<()>;

    fn outline(&self) -> Outline;
}

/// Makes a bag from its description, the job's inputs, and its records, which a new job has none of.
pub type OpenBag = fn(&Encoded, &[Block], &BagRecords) -> Result<Box<dyn Bag>>;

/// What can be said of a job before it runs.
pub struct Outline {
    pub plan: String,
    pub tasks: u64,
    pub result_blocks: u32,
}

/// A bag's state as small keyed records. Changes are committed with the event that caused them.
#[derive(Default)]
pub struct BagRecords(pub(crate) BTreeMap<u64, Vec<u8>>);

impl BagRecords {
    pub fn put(&mut self, key: u64, value: &impl Serialize) {
        self.0.insert(key, encode(value));
    }

    /// For use while the bag is being opened.
    pub fn get<T: DeserializeOwned>(&self, key: u64) -> Result<Option<T>> {
        self.0.get(&key).map(|bytes| decode(bytes)).transpose()
    }
}
