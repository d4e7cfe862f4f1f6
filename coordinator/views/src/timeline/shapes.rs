//! A timeline as the API gives it.

use super::merge::Stretch;
use gleaner_core::{AttemptState, Capacity};
use serde::Serialize;
use utoipa::ToSchema;

/// A job's attempts. Times count from the job's start.
#[derive(Serialize, ToSchema)]
pub struct Timeline {
    pub started_unix_ms: u64,
    /// Once the job has ended, the end of its last attempt.
    pub now_us: u64,
    /// Pass it back to get only the attempts that end after this answer.
    pub cursor: u64,
    /// How many of the oldest bars are no longer kept.
    pub dropped: u64,
    /// Bars that start within this time of each other may have been merged. 0 if none were.
    pub merged_us: u64,
    /// In a workflow, the transitions.
    pub kinds: Vec<String>,
    /// In the order of their first leases, without the `known_workers`.
    pub workers: Vec<TimelineWorker>,
    pub ended: TimelineBars,
    /// The attempts that have not ended, whatever the cursor.
    pub open: TimelineBars,
}

#[derive(Serialize, ToSchema)]
pub struct TimelineWorker {
    pub name: String,
    pub platform: String,
    pub cores: u16,
    pub memory_bytes: u64,
    pub gpus: u16,
    pub labels: Vec<String>,
}

/// A table by columns, with a row for each bar. A bar's phases follow one another from its lease.
///
/// A merged bar computes from its first attempt's start to its last one's end, and has the first one's task.
#[derive(Default, Serialize, ToSchema)]
pub struct TimelineBars {
    /// Counted from 1.
    pub task: Vec<u64>,
    /// Counted from 1.
    pub attempt: Vec<u32>,
    /// A place in `kinds`.
    pub kind: Vec<u16>,
    pub state: Vec<AttemptState>,
    /// How many attempts it stands for.
    pub count: Vec<u32>,
    /// A place among all of the job's workers.
    pub worker: Vec<u32>,
    /// Counted from 0.
    pub first_core: Vec<u16>,
    /// 0 if it is not known to have had any.
    pub cores: Vec<u16>,
    pub leased_us: Vec<u64>,
    pub fetch_us: Vec<u64>,
    pub wait_us: Vec<u64>,
    pub compute_us: Vec<u64>,
    pub deliver_us: Vec<u64>,
    /// The part of `compute_us` that is no gap between merged attempts.
    pub busy_percent: Vec<u8>,
    /// How long its attempts fetched and delivered in all, against `compute_us`. At most 100.
    pub transfer_percent: Vec<u8>,
}

impl TimelineWorker {
    pub(super) fn new(name: &str, capacity: &Capacity) -> Self {
        let Capacity { cores, memory_bytes, gpus, ref platform, ref labels, .. } = *capacity;
        let labels = labels.iter().cloned().collect();
        Self { name: name.into(), platform: platform.clone(), cores, memory_bytes, gpus, labels }
    }
}

impl TimelineBars {
    pub(super) fn of(stretches: &[Stretch]) -> Self {
        fn column<T>(stretches: &[Stretch], cell: impl Fn(&Stretch) -> T) -> Vec<T> {
            stretches.iter().map(cell).collect()
        }
        Self {
            task: column(stretches, |it| it.first.task.0.saturating_add(1)),
            attempt: column(stretches, |it| u32::from(it.first.attempt) + 1),
            kind: column(stretches, |it| it.first.kind),
            state: column(stretches, |it| it.first.state),
            count: column(stretches, |it| it.count),
            worker: column(stretches, |it| it.first.lane),
            first_core: column(stretches, |it| it.first.first_core),
            cores: column(stretches, |it| it.first.cores),
            leased_us: column(stretches, |it| it.first.leased_us),
            fetch_us: column(stretches, |it| it.first.fetch_us as u64),
            wait_us: column(stretches, |it| it.first.wait_us as u64),
            compute_us: column(stretches, |it| it.computed_us - it.started_us),
            deliver_us: column(stretches, |it| it.ended_us - it.computed_us),
            busy_percent: column(stretches, |it| it.percent_of_compute(it.busy_us)),
            transfer_percent: column(stretches, |it| it.percent_of_compute(it.transfer_us)),
        }
    }
}
