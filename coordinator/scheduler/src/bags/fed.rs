//! A bag that is planned in its submitter's own process, which feeds it tasks and leaves its state here.

use super::{Launch, counted};
use crate::{Bag, BagRecords, Message, Outline, Task, Wanted};
use anyhow::{Result, ensure};
use gleaner_core::{Block, Encoded, Stdin, TaskId, decode, encode};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Fed {
    pub launch: Launch,
}

/// The submitter's message. Repeating the latest one changes nothing.
#[derive(Serialize, Deserialize)]
pub struct Feed {
    /// Counts from 0.
    pub number: u64,
    /// Each is one task's standard input.
    pub tasks: Vec<Vec<u8>>,
    /// The planner's state once it had made these tasks, from which it can be resumed.
    pub planner: Option<Encoded>,
    pub is_last: bool,
}

/// A task that has been fed but not made is stored under its id.
struct FedBag {
    plan: Fed,
    state: State,
    waiting: usize,
    waiting_bytes: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    feeds: u64,
    made: u64,
    is_closed: bool,
}

const STATE_KEY: u64 = u64::MAX - 1;
const WAITING_TASKS_MAX: usize = 1_000_000;
const WAITING_BYTES_MAX: usize = 1 << 30;

impl Fed {
    pub const PLANNER_KEY: u64 = u64::MAX;

    pub(super) fn open(self, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
        self.launch.check(&[], inputs)?;
        let state: State = records.get(STATE_KEY)?.unwrap_or_default();
        let (mut waiting, mut waiting_bytes) = (0, 0);
        for (key, record) in records.encoded().filter(|(key, _)| *key < STATE_KEY) {
            ensure!(key.checked_sub(state.made) == Some(waiting as u64), "a task that was fed is missing");
            decode::<Vec<u8>>(record)?;
            (waiting, waiting_bytes) = (waiting + 1, waiting_bytes + record.len());
        }
        Ok(Box::new(FedBag { plan: self, state, waiting, waiting_bytes }))
    }
}

impl Feed {
    pub fn read(sent: &Encoded) -> Result<Self> {
        // Its start says how many tasks follow, and each takes far more memory than it does of the message.
        let (_, tasks): (u64, usize) = sent.decode()?;
        ensure!(tasks <= WAITING_TASKS_MAX, "a message has at most {WAITING_TASKS_MAX} tasks");
        sent.decode()
    }
}

impl From<Feed> for Message {
    fn from(Feed { number, tasks, planner, is_last }: Feed) -> Self {
        let tasks = tasks.into_iter().map(|task| encode(&task)).collect();
        Self { number, tasks, planner: planner.as_ref().map(encode), is_last }
    }
}

impl FedBag {
    fn fed(&self) -> u64 {
        self.state.made + self.waiting as u64
    }
}

impl Bag for FedBag {
    fn has_task(&self) -> bool {
        self.waiting > 0
    }

    fn make_task(&mut self, _: Wanted, records: &mut BagRecords) -> (TaskId, Task) {
        let id = TaskId(self.state.made);
        self.state.made += 1;
        let record = records.get_encoded(id.0).expect("a task is available");
        (self.waiting, self.waiting_bytes) = (self.waiting - 1, self.waiting_bytes - record.len());
        let input = decode(record).expect("it was encoded here, or checked when the bag was opened");
        records.remove(id.0);
        records.put(STATE_KEY, &self.state);
        (id, self.plan.launch.task(id, &[], &[], Stdin::Bytes(input)))
    }

    fn outline(&self) -> Outline {
        let plan =
            format!("own bag: {}{}", counted(self.fed(), "task"), if self.state.is_closed { "" } else { " so far" });
        Outline { plan, tasks: self.fed(), result_parts: None }
    }

    fn tell(&mut self, feed: Message, records: &mut BagRecords) -> Result<()> {
        if self.state.feeds.checked_sub(1) == Some(feed.number) {
            return Ok(());
        }
        ensure!(feed.number == self.state.feeds, "another process is planning this job");
        let bytes = feed.tasks.iter().map(Vec::len).sum::<usize>();
        ensure!(
            self.waiting + feed.tasks.len() <= WAITING_TASKS_MAX && self.waiting_bytes + bytes <= WAITING_BYTES_MAX,
            "at most {WAITING_TASKS_MAX} tasks, of 1 GiB in all, can wait for a worker"
        );
        self.waiting_bytes += bytes;
        for task in feed.tasks {
            records.put_encoded(self.fed(), task);
            self.waiting += 1;
        }
        feed.planner.into_iter().for_each(|planner| records.put_encoded(Fed::PLANNER_KEY, planner));
        (self.state.feeds, self.state.is_closed) = (feed.number + 1, feed.is_last);
        records.put(STATE_KEY, &self.state);
        Ok(())
    }

    fn expects_message(&self) -> bool {
        !self.state.is_closed
    }
}
