//! One job: its bag, its graph of tasks, and how it ends.

use crate::task::{Ready, TaskEntry, TaskState};
use crate::{Bag, BagRecords, Outline};
use gleaner_core::{Block, Encoded, JobId, JobState, JobStatus, MemberId, OutputUse, TaskCounts, TaskId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// What a job is. It never changes.
#[derive(Clone, Serialize, Deserialize)]
pub struct NewJob {
    /// Recognises a repeated submission.
    pub key: [u8; 16],
    pub name: String,
    pub submitter: MemberId,
    pub submitter_name: String,
    pub bag: Encoded,
    pub inputs: Vec<Block>,
    pub output: Option<String>,
}

/// How far a job has come. It is stored again after every result, so it is small.
#[derive(Serialize, Deserialize)]
pub(crate) struct Progress {
    pub state: JobState,
    pub failure: Option<String>,
    pub started_unix_ms: u64,
    pub ended_unix_ms: Option<u64>,
    pub finished: u64,
    pub failed: u64,
    pub retried: u64,
    pub bytes_to_workers: u64,
    pub bytes_from_workers: u64,
}

pub(crate) struct Job {
    pub id: JobId,
    pub definition: NewJob,
    pub progress: Progress,
    pub bag: Box<dyn Bag>,
    pub outline: Outline,
    pub tasks: BTreeMap<TaskId, TaskEntry>,
    pub ready: VecDeque<Ready>,
    pub unfinished: u64,
    pub leased: u64,
    /// The task and output behind each part of the result.
    pub result_parts: BTreeMap<u32, (TaskId, usize)>,
    pub unsaved: Unsaved,
}

#[derive(Default)]
pub(crate) struct Unsaved {
    pub definition: bool,
    pub tasks: BTreeSet<TaskId>,
    pub bag: BagRecords,
}

impl Progress {
    pub fn starting(started_unix_ms: u64) -> Self {
        Self {
            state: JobState::Running,
            failure: None,
            started_unix_ms,
            ended_unix_ms: None,
            finished: 0,
            failed: 0,
            retried: 0,
            bytes_to_workers: 0,
            bytes_from_workers: 0,
        }
    }
}

impl Job {
    pub fn new(id: JobId, definition: NewJob, progress: Progress, bag: Box<dyn Bag>) -> Self {
        Self {
            id,
            definition,
            progress,
            outline: bag.outline(),
            bag,
            tasks: BTreeMap::new(),
            ready: VecDeque::new(),
            unfinished: 0,
            leased: 0,
            result_parts: BTreeMap::new(),
            unsaved: Unsaved::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.progress.state == JobState::Running
    }

    pub fn is_complete(&self) -> bool {
        self.unfinished == 0 && !self.bag.has_task()
    }

    /// The entry, which will be stored again.
    pub fn task_mut(&mut self, task: TaskId) -> &mut TaskEntry {
        self.unsaved.tasks.insert(task);
        self.tasks.get_mut(&task).expect("tasks stay as long as their job")
    }

    pub fn make_task(&mut self) {
        let (id, task) = self.bag.make_task(&mut self.unsaved.bag);
        let (outputs, failed_on, dependents) = Default::default();
        self.add_task(id, TaskEntry { task, state: TaskState::Open, outputs, accepted: false, failed_on, dependents });
        self.unsaved.tasks.insert(id);
        self.enqueue(id);
    }

    pub fn add_task(&mut self, id: TaskId, entry: TaskEntry) {
        for (place, output) in entry.task.outputs.iter().enumerate() {
            if let OutputUse::Result(part) = *output {
                self.result_parts.insert(part, (id, place));
            }
        }
        self.unfinished += u64::from(entry.state != TaskState::Finished);
        assert!(self.tasks.insert(id, entry).is_none(), "the bag made task {id} twice");
    }

    pub fn result_part(&self, part: u32) -> Option<&Block> {
        let (task, place) = self.result_parts.get(&part)?;
        self.tasks[task].outputs.get(*place).filter(|output| output.held).map(|output| &output.block)
    }

    pub fn status(&self, now_unix_ms: u64, reason: Option<String>) -> JobStatus {
        let Progress { state, finished, failed, retried, bytes_to_workers, bytes_from_workers, .. } = self.progress;
        let total = self.outline.tasks;
        let cancelled = if self.is_running() { 0 } else { total.saturating_sub(finished + failed) };
        let ended_unix_ms = self.progress.ended_unix_ms.unwrap_or(now_unix_ms);
        JobStatus {
            id: self.id,
            name: self.definition.name.clone(),
            submitter: self.definition.submitter_name.clone(),
            plan: self.outline.plan.clone(),
            state,
            reason: self.progress.failure.clone().or(reason),
            seconds: ended_unix_ms.saturating_sub(self.progress.started_unix_ms) as f64 / 1000.0,
            tasks: TaskCounts { total, running: self.leased, finished, failed, cancelled, retried },
            bytes_to_workers,
            bytes_from_workers,
            result_blocks: self.outline.result_blocks,
            output: self.definition.output.clone(),
        }
    }
}
