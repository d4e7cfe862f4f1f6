//! One job: its bag, its graph of tasks, and how far it has come.

use crate::inspection::{Causes, Pace};
use crate::keeping::Kept;
use crate::lines::Place;
use crate::queue::Queue;
use crate::records::Batches;
use crate::task::{Ready, TaskEntry};
use crate::timeline::Timeline;
use crate::{Bag, BagRecords, Kind, Outline, Wanted};
use gleaner_core::{
    Block, Encoded, JobId, JobState, JobStatus, MemberId, OutputUse, Part, Rules, TaskCounts, TaskId, Ticket, WorkerId,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// What a job is. Only a retry changes it.
#[derive(Clone, Serialize, Deserialize)]
pub struct NewJob {
    /// Recognises a repeated submission.
    pub key: [u8; 16],
    pub name: String,
    pub submitter: MemberId,
    pub submitter_name: String,
    pub bag: Encoded,
    pub inputs: Vec<Block>,
    pub rules: Rules,
    pub output: Option<String>,
}

/// How far a job has come. It is stored again after every result, so it is small.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// `None` while it runs.
    pub ended: Option<End>,
    pub holds_inputs: bool,
    pub started_unix_ms: u64,
    pub finished: u64,
    pub failed: u64,
    pub retried: u64,
    pub opening: Opening,
    /// A moving average for each kind of task.
    pub task_times: BTreeMap<u16, Duration>,
    pub bytes_to_workers: u64,
    pub bytes_from_workers: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct End {
    pub state: JobState,
    pub failure: Option<String>,
    pub unix_ms: u64,
}

/// How the first tasks have ended.
#[derive(Default, Serialize, Deserialize)]
pub(crate) enum Opening {
    #[default]
    Unknown,
    FailedAlike(String, u32),
    Mixed,
}

pub(crate) struct Job {
    pub id: JobId,
    pub definition: NewJob,
    pub progress: Progress,
    pub bag: Box<dyn Bag>,
    pub records: BagRecords,
    pub kinds: Vec<Kind>,
    /// One for each kind.
    pub digests_of_needs: Vec<u64>,
    /// As the bag's outline last gave it.
    pub tasks_total: u64,
    /// Among the jobs that want a worker.
    pub place: Option<Place>,
    /// When it may come to want one with no other change.
    pub alarm: Option<Duration>,
    pub has_result_per_task: bool,
    /// Boxed, since a tree that is filled in order stays half empty.
    pub tasks: BTreeMap<TaskId, Box<TaskEntry>>,
    /// A queue for each kind.
    pub ready: Vec<Queue>,
    /// The kind that is offered a worker first, so that kinds take turns.
    pub next_kind: u16,
    /// The tasks that have a result, in the order in which they got it.
    pub ended_tasks: Vec<TaskId>,
    pub causes: Causes,
    pub pace: Pace,
    pub unfinished: u64,
    pub attempts: u64,
    /// Running attempts that have no second copy, oldest first.
    pub lone_attempts: BTreeSet<(Duration, Ticket)>,
    /// How many sub-nets of each kind each relay holds.
    pub handed: BTreeMap<(WorkerId, u16), i32>,
    /// The task and output behind each part of the result.
    pub result_parts: BTreeMap<u32, (TaskId, usize)>,
    /// Instead of those, the parts that the bag named at its end.
    pub late_parts: Vec<Part>,
    pub is_delivered: bool,
    pub kept: Kept,
    /// The number of the lease that it was last given, so that jobs take turns.
    pub last_served: u64,
    pub timeline: Timeline,
    pub unsaved_definition: bool,
    pub unsaved_tasks: BTreeSet<TaskId>,
    pub batches: Batches,
}

impl Job {
    pub fn new(id: JobId, definition: NewJob, progress: Progress, bag: Box<dyn Bag>, records: BagRecords) -> Self {
        let Rules { needs, retries, .. } = definition.rules.clone();
        let kinds = bag.kinds().unwrap_or_else(|| vec![Kind { name: String::new(), needs, retries, for_relay: None }]);
        let outline = bag.outline();
        Self {
            id,
            definition,
            progress,
            digests_of_needs: kinds.iter().map(Kind::digest_of_needs).collect(),
            tasks_total: outline.tasks,
            place: None,
            alarm: None,
            has_result_per_task: outline.result_parts.is_none(),
            bag,
            records,
            tasks: BTreeMap::new(),
            ready: kinds.iter().map(|_| Queue::default()).collect(),
            kinds,
            next_kind: 0,
            ended_tasks: Vec::new(),
            causes: Causes::default(),
            pace: Pace::default(),
            unfinished: 0,
            attempts: 0,
            lone_attempts: BTreeSet::new(),
            handed: BTreeMap::new(),
            result_parts: BTreeMap::new(),
            late_parts: Vec::new(),
            is_delivered: false,
            kept: Kept::default(),
            last_served: 0,
            timeline: Timeline::default(),
            unsaved_definition: false,
            unsaved_tasks: BTreeSet::new(),
            batches: Batches::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.progress.ended.is_none()
    }

    pub fn is_complete(&self) -> bool {
        self.unfinished == 0 && !self.bag.has_task() && !self.bag.is_planning() && !self.bag.expects_message()
    }

    pub fn kind_of(&self, task: TaskId) -> &Kind {
        &self.kinds[usize::from(self.tasks[&task].task.kind)]
    }

    pub fn queue_of(&mut self, task: TaskId) -> &mut Queue {
        &mut self.ready[usize::from(self.tasks[&task].task.kind)]
    }

    /// Those with a task that is ready or can be made, starting with the one whose turn it is.
    pub fn waiting_kinds(&self) -> impl Iterator<Item = u16> {
        let kinds = (self.next_kind..self.kinds.len() as u16).chain(0..self.next_kind);
        kinds.filter(|kind| self.is_waiting(*kind))
    }

    pub fn ready_tasks(&self) -> impl Iterator<Item = &Ready> {
        self.ready.iter().flat_map(Queue::iter)
    }

    pub fn is_waiting(&self, kind: u16) -> bool {
        !self.ready[usize::from(kind)].is_empty() || self.bag.has_task_of(kind)
    }

    pub fn tasks_left(&self) -> u64 {
        self.tasks_total.saturating_sub(self.progress.finished + self.progress.failed)
    }

    /// The entry, which will be stored again.
    pub fn task_mut(&mut self, task: TaskId) -> &mut TaskEntry {
        self.unsaved_tasks.insert(task);
        self.tasks.get_mut(&task).expect("tasks stay as long as their job")
    }

    pub fn make_task(&mut self, wanted: Wanted) {
        let (id, task) = self.bag.make_task(wanted, &mut self.records);
        self.add_task(id, TaskEntry::new(task).into());
        self.unsaved_tasks.insert(id);
        self.enqueue(id);
        if let Some(ready) = self.queue_of(id).get_mut(id) {
            ready.holder = ready.holder.or(wanted.worker);
        }
    }

    pub fn add_task(&mut self, id: TaskId, entry: Box<TaskEntry>) {
        for (place, output) in entry.task.outputs.iter().enumerate() {
            if let OutputUse::Result(part) = *output {
                self.result_parts.insert(part, (id, place));
            }
        }
        self.unfinished += u64::from(!entry.is_finished);
        assert!(self.tasks.insert(id, entry).is_none(), "the bag made task {id} twice");
    }

    pub fn status(&self, now_unix_ms: u64, why_waiting: Option<String>) -> JobStatus {
        let Progress { ref ended, finished, failed, retried, bytes_to_workers, bytes_from_workers, .. } = self.progress;
        let Outline { plan, tasks: total, result_parts } = self.bag.outline();
        let was_cut_short = ended.as_ref().is_some_and(|end| end.state != JobState::Finished);
        let cancelled = if was_cut_short { total.saturating_sub(finished + failed) } else { 0 };
        let ended_unix_ms = ended.as_ref().map_or(now_unix_ms, |end| end.unix_ms);
        JobStatus {
            id: self.id,
            name: self.definition.name.clone(),
            submitter: self.definition.submitter_name.clone(),
            plan,
            state: ended.as_ref().map_or(JobState::Running, |end| end.state),
            reason: ended.as_ref().map_or(why_waiting, |end| end.failure.clone()),
            seconds: ended_unix_ms.saturating_sub(self.progress.started_unix_ms) as f64 / 1000.0,
            tasks: TaskCounts { total, running: self.attempts, finished, failed, cancelled, retried },
            bytes_to_workers,
            bytes_from_workers,
            result_parts: result_parts.map(|parts| parts + self.late_parts.len() as u32),
            counters: self.bag.counters(),
            output: self.definition.output.clone(),
            awaits_fetch: false,
            expires_unix_ms: None,
        }
    }
}
