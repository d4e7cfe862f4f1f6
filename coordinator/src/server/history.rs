//! What the grid has done: its cores and queue over time, core-hours by user, and each worker's past.
//!
//! Observations and the time go in, and records come out. It does no I/O.

mod levels;
mod observer;
mod series;
#[cfg(test)]
mod tests;
mod worker_past;

use super::storage::records::Table;
use super::workers::status::WorkerState;
use gleaner_core::MemberId;
use gleaner_scheduler::{Change, Moment};
pub use levels::{Cores, Queue};
use serde::{Deserialize, Serialize};
use series::{Bucket, Series, Slot};
pub use series::{Chart, Range};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::Duration;
use worker_past::Observation;
pub use worker_past::{StateChange, WorkerPast};

/// What a power cut can cost of the workers' pasts, and of the core-hours of jobs that have not ended.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);
/// While nothing happens but the passing of time.
const QUIET_SAVE_INTERVAL: Duration = Duration::from_mins(1);
const WORKERS_PER_COMMIT_MAX: usize = 256;

#[derive(Default)]
pub struct History {
    series: Series,
    workers: HashMap<MemberId, WorkerPast>,
    core_times: BTreeMap<MemberId, Duration>,
    cores: Cores,
    counts: BTreeMap<WorkerState, u64>,
    now: Moment,
    revision: u64,
    saved_at: Duration,
    is_save_wanted: bool,
    unsaved_users: HashSet<MemberId>,
    unsaved_workers: HashSet<MemberId>,
    /// Those of a save that has begun.
    saving: VecDeque<MemberId>,
}

#[derive(Serialize, Deserialize)]
pub enum Key {
    LastSave,
    Bucket(Slot),
    User(MemberId),
    Worker(MemberId),
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    UnixMs(u64),
    Bucket(Bucket),
    CoreTime(Duration),
    Worker(WorkerPast),
}

impl History {
    pub fn load(records: Vec<(Key, Record)>, now: Moment) -> Self {
        let (mut history, mut stopped_unix_ms) = (Self { now, saved_at: now.uptime, ..Self::default() }, 0);
        for record in records {
            match record {
                (Key::LastSave, Record::UnixMs(unix_ms)) => stopped_unix_ms = unix_ms,
                (Key::Bucket(slot), Record::Bucket(bucket)) => history.series.restore(slot, bucket),
                (Key::User(user), Record::CoreTime(time)) => _ = history.core_times.insert(user, time),
                (Key::Worker(worker), Record::Worker(past)) => _ = history.workers.insert(worker, past),
                _ => {}
            }
        }
        for (worker, past) in &mut history.workers {
            if past.note_outage(stopped_unix_ms) {
                history.unsaved_workers.insert(*worker);
            }
        }
        history
    }

    /// Changes whenever anything about the workers, the policy or the releases has.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn note_news(&mut self) {
        self.revision += 1;
    }

    pub fn cores(&self) -> Cores {
        self.cores
    }

    pub fn workers_in(&self, state: WorkerState) -> u64 {
        self.counts.get(&state).copied().unwrap_or(0)
    }

    pub fn worker(&self, worker: MemberId) -> Option<&WorkerPast> {
        self.workers.get(&worker)
    }

    pub fn core_times(&self) -> &BTreeMap<MemberId, Duration> {
        &self.core_times
    }

    pub fn chart(&self, range: Range) -> Chart {
        self.series.chart(range, self.now.unix_ms)
    }

    /// The next commit takes what is unsaved, however little time has passed.
    pub fn save_soon(&mut self) {
        self.is_save_wanted = true;
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        let put = |key, record| Table::History.put(&key, &record);
        let is_quiet = self.unsaved_users.is_empty() && self.unsaved_workers.is_empty();
        let interval = if is_quiet { QUIET_SAVE_INTERVAL } else { SAVE_INTERVAL };
        let mut changes = Vec::new();
        if std::mem::take(&mut self.is_save_wanted) || self.now.uptime >= self.saved_at + interval {
            self.saved_at = self.now.uptime;
            changes.push(put(Key::LastSave, Record::UnixMs(self.now.unix_ms)));
            changes.extend(self.series.take_unsaved().map(|(slot, it)| put(Key::Bucket(slot), Record::Bucket(it))));
            let users = self.unsaved_users.drain();
            changes.extend(users.map(|user| put(Key::User(user), Record::CoreTime(self.core_times[&user]))));
            if self.saving.is_empty() {
                self.saving.extend(self.unsaved_workers.drain());
            }
        }
        let workers = self.saving.drain(..self.saving.len().min(WORKERS_PER_COMMIT_MAX));
        changes.extend(workers.map(|worker| put(Key::Worker(worker), Record::Worker(self.workers[&worker].clone()))));
        changes
    }

    /// Counts the time since the last call at the present levels.
    fn advance(&mut self, now: Moment, queue: Queue) {
        let elapsed = now.uptime.saturating_sub(std::mem::replace(&mut self.now, now).uptime);
        self.series.add(now.unix_ms, elapsed, self.cores, queue);
    }

    fn observe(&mut self, worker: MemberId, seen: Observation, reason: Option<&str>) {
        let past = self.workers.entry(worker).or_default();
        let before = past.latest;
        let is_worth_saving = past.observe(seen, reason, self.now.unix_ms);
        if is_worth_saving {
            self.unsaved_workers.insert(worker);
        }
        self.revision += u64::from(is_worth_saving || before != Some(seen));
        if let Some(before) = before {
            *self.counts.entry(before.state).or_default() -= 1;
            self.cores.remove(before.cores);
        }
        *self.counts.entry(seen.state).or_default() += 1;
        self.cores.add(seen.cores);
    }

    fn credit(&mut self, user: MemberId, core_time: Duration) {
        *self.core_times.entry(user).or_default() += core_time;
        self.unsaved_users.insert(user);
    }
}
