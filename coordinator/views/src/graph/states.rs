//! The states of a graph's tasks, which are those of the execution monitor and one before them.

use gleaner_core::{JobState, TaskId};
use gleaner_scheduler::{Standing, Survey};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    /// The bag has not made it yet.
    Planned,
    Created,
    Started,
    Finished,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct StateCounts {
    pub planned: u64,
    pub created: u64,
    pub started: u64,
    pub finished: u64,
    pub failed: u64,
    pub cancelled: u64,
}

impl NodeState {
    /// For a task that has been made.
    pub(super) fn of(task: TaskId, survey: &Survey) -> Self {
        match survey.standings.get(&task) {
            None | Some(Standing::Finished) => Self::Finished,
            Some(Standing::Failed) => Self::Failed,
            Some(Standing::Running) => Self::Started,
            Some(Standing::Waiting) if survey.state == JobState::Running => Self::Created,
            Some(Standing::Waiting) => Self::Cancelled,
        }
    }

    pub(super) fn unmade(survey: &Survey) -> Self {
        if survey.state == JobState::Running { Self::Planned } else { Self::Cancelled }
    }
}

impl StateCounts {
    pub(super) fn add(&mut self, state: NodeState, count: u64) {
        *match state {
            NodeState::Planned => &mut self.planned,
            NodeState::Created => &mut self.created,
            NodeState::Started => &mut self.started,
            NodeState::Finished => &mut self.finished,
            NodeState::Failed => &mut self.failed,
            NodeState::Cancelled => &mut self.cancelled,
        } += count;
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        self.planned += other.planned;
        self.created += other.created;
        self.started += other.started;
        self.finished += other.finished;
        self.failed += other.failed;
        self.cancelled += other.cancelled;
    }
}
