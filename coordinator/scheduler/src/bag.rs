//! What the scheduler needs from a kind of job.

use crate::{ForRelay, Selection, Shape, Task};
use anyhow::{Result, bail};
use gleaner_core::{Block, Counters, Encoded, Needs, Outcome, TaskId, WorkerId, decode, encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};

/// Three of the paper's four procedures. The other, processing, is named by each task and runs on a worker.
///
/// A job ends when its bag has no task and nothing to plan, expects no message, and every task that it made has ended.
pub trait Bag: Send {
    fn has_task(&self) -> bool;

    /// Called only after `has_task_of`. The id must be new to the job.
    fn make_task(&mut self, wanted: Wanted, records: &mut BagRecords) -> (TaskId, Task);

    /// Called once for each task, however often it runs, and whether or not it failed. An error fails the job.
    fn accept(&mut self, _ended: Ended, _records: &mut BagRecords) -> Result<()> {
        Ok(())
    }

    fn outline(&self) -> Outline;

    /// A copy of its graph as it stands, if it has one. Of nets, it takes at most this many places and transitions.
    fn shape(&self, _nodes_max: usize) -> Option<Shape> {
        None
    }

    /// Its kinds of task, if they do not all follow the job's rules.
    fn kinds(&self) -> Option<Vec<Kind>> {
        None
    }

    fn has_task_of(&self, _kind: u16) -> bool {
        self.has_task()
    }

    /// Whether it has work of its own to do, which needs no worker.
    fn is_planning(&self) -> bool {
        false
    }

    /// Does a few milliseconds of that work. An error fails the job.
    fn plan(&mut self) -> Result<()> {
        Ok(())
    }

    /// The tasks whose first output no later task will read, if that was not known when their readers were made.
    fn take_spent(&mut self) -> Vec<TaskId> {
        Vec::new()
    }

    /// Called before records are stored, for a bag that would otherwise write them far more often than that.
    fn save(&mut self, _records: &mut BagRecords) {}

    /// Called when the job is complete. Returns the result, unless tasks have made its parts. An error fails the job.
    fn conclude(&self) -> Result<Vec<LatePart>> {
        Ok(Vec::new())
    }

    fn counters(&self) -> Counters {
        Counters::new()
    }

    /// Whether a job that has failed keeps its blocks for a retry, in which the bag makes new tasks for those that failed.
    fn can_resume(&self) -> bool {
        false
    }

    /// Whether the bag has kept nothing of what this task made but its name, so that other bytes may replace it.
    fn ignores_content(&self, _task: &Task) -> bool {
        false
    }

    /// The task as it would be made now, for another try after the job has been mended.
    fn remake(&self, _id: TaskId, _old: &Task) -> Option<Task> {
        None
    }

    /// Whether `remake` needs only the id, so that an ended task's description need not be kept.
    fn remakes_from_id(&self) -> bool {
        false
    }

    /// Takes a message from the job's submitter.
    fn tell(&mut self, _message: Message, _records: &mut BagRecords) -> Result<()> {
        bail!("this kind of job takes no messages")
    }

    fn expects_message(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub struct Wanted {
    pub kind: u16,
    /// A bag of programs is told which worker is waiting, though the task may end up on another.
    pub worker: Option<WorkerId>,
}

/// What a submitter tells a bag. It may be large, so its tasks and its planner are already in the form of their records.
pub struct Message {
    pub(crate) number: u64,
    pub(crate) tasks: Vec<Vec<u8>>,
    pub(crate) planner: Option<Vec<u8>>,
    pub(crate) is_last: bool,
}

pub struct Ended<'a> {
    pub task: TaskId,
    pub description: &'a Task,
    /// Empty if no attempt ran to its end.
    pub outputs: &'a [Block],
    pub outcome: &'a Outcome,
}

/// Tasks that have the same needs.
#[derive(Clone)]
pub struct Kind {
    pub name: String,
    pub needs: Needs,
    /// See [`gleaner_core::Rules`].
    pub retries: Option<u32>,
    /// Only if each is a whole sub-net.
    pub for_relay: Option<ForRelay>,
}

pub enum LatePart {
    Bytes(Vec<u8>),
    Sections(Selection),
}

/// Makes a bag from its description, the job's inputs, and its records, which a new job has none of.
pub type OpenBag = fn(&Encoded, &[Block], &BagRecords) -> Result<Box<dyn Bag>>;

/// What can be said of a job before it has run.
pub struct Outline {
    pub plan: String,
    pub tasks: u64,
    /// `None` if each task has a result of its own. Such a job goes on when a task fails.
    pub result_parts: Option<u32>,
}

/// A bag's state as small keyed records. Changes are committed with the event that caused them.
#[derive(Clone, Default)]
pub struct BagRecords {
    pub(crate) values: BTreeMap<u64, Vec<u8>>,
    pub(crate) unsaved: BTreeSet<u64>,
}

impl BagRecords {
    pub fn put(&mut self, key: u64, value: &impl Serialize) {
        self.put_encoded(key, encode(value));
    }

    pub fn put_encoded(&mut self, key: u64, value: Vec<u8>) {
        self.values.insert(key, value);
        self.unsaved.insert(key);
    }

    pub fn remove(&mut self, key: u64) {
        self.unsaved.extend(self.values.remove(&key).map(|_| key));
    }

    pub fn get<T: DeserializeOwned>(&self, key: u64) -> Result<Option<T>> {
        self.get_encoded(key).map(decode).transpose()
    }

    pub fn get_encoded(&self, key: u64) -> Option<&[u8]> {
        self.values.get(&key).map(Vec::as_slice)
    }

    pub fn encoded(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.values.iter().map(|(key, value)| (*key, &value[..]))
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.values.keys().copied()
    }
}
