//! One worker's latest changes of state, and all that it has done.

use super::Cores;
use crate::server::workers::status::WorkerState;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::Duration;
use utoipa::ToSchema;

pub const CHANGES_MAX: usize = 50;
const REASON_BYTES_MAX: usize = 200;
/// Shorter rests between tasks are left out, or they would crowd out everything else.
const REST_MS_MIN: u64 = 30_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WorkerPast {
    /// Oldest first.
    pub changes: VecDeque<StateChange>,
    pub last_seen_unix_ms: Option<u64>,
    pub tasks_finished: u64,
    pub core_time: Duration,
    #[serde(skip)]
    pub(super) latest: Option<Observation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StateChange {
    pub unix_ms: u64,
    pub state: WorkerState,
    pub reason: Option<String>,
}

/// The counts start again with the coordinator.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Observation {
    pub state: WorkerState,
    pub cores: Cores,
    pub tasks_running: usize,
    pub tasks_finished: u64,
    pub core_time: Duration,
}

impl WorkerPast {
    /// Returns whether there is anything new to store. Merely being seen again is not.
    pub(super) fn observe(&mut self, seen: Observation, reason: Option<&str>, now_unix_ms: u64) -> bool {
        let before = self.latest.replace(seen);
        let (tasks, core_time) = before.map(|before| (before.tasks_finished, before.core_time)).unwrap_or_default();
        self.tasks_finished += seen.tasks_finished - tasks;
        self.core_time += seen.core_time - core_time;
        if seen.state.is_connected() {
            self.last_seen_unix_ms = Some(now_unix_ms);
        }
        let reason = reason.map(|reason| &reason[..reason.floor_char_boundary(REASON_BYTES_MAX)]);
        // A worker that has not come back keeps the reason that the outage gave it.
        let is_known = self.changes.back().is_some_and(|last| {
            last.state == seen.state && (last.reason.as_deref() == reason || seen.state == WorkerState::Offline)
        });
        if !is_known {
            self.push(StateChange { unix_ms: now_unix_ms, state: seen.state, reason: reason.map(String::from) });
        }
        !is_known || (seen.tasks_finished, seen.core_time) != (tasks, core_time)
    }

    /// Returns whether the worker was connected when the coordinator stopped.
    pub(super) fn note_outage(&mut self, stopped_unix_ms: u64) -> bool {
        let Some(last) = self.changes.back().filter(|last| last.state.is_connected()) else { return false };
        let (unix_ms, reason) = (stopped_unix_ms.max(last.unix_ms), Some("the coordinator stopped".into()));
        self.last_seen_unix_ms = Some(unix_ms);
        self.push(StateChange { unix_ms, state: WorkerState::Offline, reason });
        true
    }

    fn push(&mut self, change: StateChange) {
        let mut newest_first = self.changes.iter().rev();
        if let (Some(rest), Some(work)) = (newest_first.next(), newest_first.next())
            && [work.state, rest.state, change.state] == [WorkerState::Working, WorkerState::Idle, WorkerState::Working]
            && change.unix_ms < rest.unix_ms + REST_MS_MIN
        {
            self.changes.pop_back();
            return;
        }
        if self.changes.len() == CHANGES_MAX {
            self.changes.pop_front();
        }
        self.changes.push_back(change);
    }
}
