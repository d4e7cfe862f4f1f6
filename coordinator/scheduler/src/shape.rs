//! The graph of a job, for those who watch it. A [`Survey`] is quick to take, and is read without the scheduler.

use crate::Scheduler;
use crate::job::Job;
use gleaner_core::{JobId, JobState, TaskId};
use gleaner_flow::Census;
use std::collections::BTreeMap;

/// How many of the tasks that ended last are looked at.
const RECENT_MAX: usize = 200;

pub enum Shape {
    Dag(Box<dyn Dag>),
    Net(Census),
}

/// A copy of a bag's plan, whose tasks are all known in advance.
pub trait Dag: Send {
    /// Each task comes after those that it waits for.
    fn visit(&self, visitor: &mut dyn FnMut(DagNode));

    /// Every task that has been made and not accepted is among these.
    fn open_tasks(&self) -> Vec<TaskId>;

    /// How many blocks each task of the last tier reads from, if that is all of them.
    fn shuffled_blocks(&self) -> Option<u64> {
        None
    }
}

pub struct DagNode<'a> {
    pub task: TaskId,
    /// A verb, such as `merge`.
    pub step: &'static str,
    pub tier: usize,
    /// The blocks, chunks or buckets that it works on.
    pub blocks: &'a [usize],
    /// Leaves out a shuffle's edges.
    pub after: &'a [TaskId],
    pub is_made: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Waiting,
    Running,
    Finished,
    Failed,
}

pub struct Survey {
    pub shape: Shape,
    pub state: JobState,
    /// Any task that has been made and is not here has finished.
    pub standings: BTreeMap<TaskId, Standing>,
    /// The tasks that ended last, the newest first, each with its kind.
    pub recent: Vec<(TaskId, u16)>,
}

impl Scheduler {
    /// `None` if the job has no graph. See [`crate::Bag::shape`] for the limit.
    pub fn survey(&self, job: JobId, nodes_max: usize) -> Option<Survey> {
        let job = self.jobs.get(&job)?;
        let shape = job.bag.shape(nodes_max)?;
        let mut doubtful: Vec<TaskId> = match &shape {
            // Its queue and attempts may have tasks that run again, to replace a lost block.
            Shape::Dag(dag) => {
                let queued = job.ready_tasks().map(|ready| ready.task);
                let running = job.lone_attempts.iter().map(|(_, ticket)| ticket.task);
                dag.open_tasks().into_iter().chain(queued).chain(running).collect()
            }
            Shape::Net(census) => {
                let transitions = census.graphs.iter().flat_map(|graph| &graph.transitions);
                transitions.flat_map(|transition| &transition.tasks).map(|task| TaskId(*task)).collect()
            }
        };
        let recent = job.ended_tasks.iter().rev().take(RECENT_MAX);
        doubtful.extend(recent.clone());
        let standings = doubtful.into_iter().map(|task| (task, self.standing(job, task)));
        Some(Survey {
            shape,
            state: job.progress.ended.as_ref().map_or(JobState::Running, |end| end.state),
            standings: standings.filter(|(_, standing)| *standing != Standing::Finished).collect(),
            recent: recent.map(|task| (*task, job.tasks[task].task.kind)).collect(),
        })
    }

    fn standing(&self, job: &Job, task: TaskId) -> Standing {
        let entry = &job.tasks[&task];
        let is_given_up = entry.setbacks.as_ref().is_some_and(|past| past.errors >= self.settings.errors_max);
        match entry.is_finished {
            true if entry.has_failed() => Standing::Failed,
            true => Standing::Finished,
            false if !entry.attempts.is_empty() => Standing::Running,
            false if is_given_up => Standing::Failed,
            false => Standing::Waiting,
        }
    }
}
