//! What the scheduler needs from a kind of job.

use crate::Task;
use anyhow::{Result, bail};
use gleaner_core::{Block, Encoded, TaskId, WorkerId, decode, encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};

/// Three of the paper's four procedures. The other, processing, is named by each task and runs on a worker.
///
/// A job ends when its bag has no task, expects no message, and every task that it made has ended.
pub trait Bag: Send {
    fn has_task(&self) -> bool;

    /// Called only after `has_task`. The id must be new to the job.
    /// A bag of programs is told which worker is waiting, though the task may end up on another.
    fn make_task(&mut self, worker: Option<WorkerId>, records: &mut BagRecords) -> (TaskId, Task);

    /// Called once for each task, however often it runs. An error fails the job.
    fn accept(&mut self, _task: TaskId, _outputs: &[Block], _records: &mut BagRecords) -> Result<()> {
        Ok(())
    }

    fn outline(&self) -> Outline;

    /// The task as it would be made now, for another try after the job has been mended.
    fn remake(&self, _task: TaskId) -> Option<Task> {
        None
    }

    /// Takes a message from the job's submitter.
    fn tell(&mut self, _message: &Encoded, _records: &mut BagRecords) -> Result<()> {
        bail!("this kind of job takes no messages")
    }

    fn expects_message(&self) -> bool {
        false
    }
}

/// Makes a bag from its description, the job's inputs, and its records, which a new job has none of.
pub type OpenBag = fn(&Encoded, &[Block], &BagRecords) -> Result<Box<dyn Bag>>;

/// What can be said of a job before it has run.
pub struct Outline {
    pub plan: String,
    pub tasks: u64,
    /// `None` if each task has a result of its own. Such a job goes on when a task fails.
    pub result_blocks: Option<u32>,
}

/// A bag's state as small keyed records. Changes are committed with the event that caused them.
#[derive(Default)]
pub struct BagRecords {
    pub(crate) values: BTreeMap<u64, Vec<u8>>,
    pub(crate) unsaved: BTreeSet<u64>,
}

impl BagRecords {
    pub fn put(&mut self, key: u64, value: &impl Serialize) {
        self.values.insert(key, encode(value));
        self.unsaved.insert(key);
    }

    pub fn remove(&mut self, key: u64) {
        self.values.remove(&key);
        self.unsaved.insert(key);
    }

    pub fn get<T: DeserializeOwned>(&self, key: u64) -> Result<Option<T>> {
        self.values.get(&key).map(|bytes| decode(bytes)).transpose()
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.values.keys().copied()
    }
}
