//! Mean levels over time, in a ring of buckets for each range. A bucket's successor takes its record.

use super::{Cores, Queue};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Range {
    #[default]
    Hour,
    Day,
    Week,
    Month,
}

/// A range, and a place in its ring.
pub type Slot = (Range, u64);

#[derive(Default)]
pub struct Series {
    buckets: HashMap<Slot, Bucket>,
    unsaved: BTreeSet<Slot>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Bucket {
    /// In steps since 1970.
    number: u64,
    /// For how long the coordinator was up.
    seconds: f64,
    /// Each level times the seconds for which it held, in the order of a chart's fields.
    sums: [f64; 7],
}

/// The mean of each level in each step, oldest first. It is null where the coordinator was not running.
#[derive(Serialize, ToSchema)]
pub struct Chart {
    pub start_unix_ms: u64,
    pub step_ms: u64,
    pub cores_working: Vec<Option<f32>>,
    pub cores_available: Vec<Option<f32>>,
    pub cores_in_owners_use: Vec<Option<f32>>,
    pub cores_unavailable: Vec<Option<f32>>,
    pub jobs_running: Vec<Option<f32>>,
    pub jobs_waiting: Vec<Option<f32>>,
    pub tasks_waiting: Vec<Option<f32>>,
}

impl Range {
    const ALL: [Self; 4] = [Self::Hour, Self::Day, Self::Week, Self::Month];

    /// The length of a step in milliseconds, and how many are kept.
    fn steps(self) -> (u64, u64) {
        let (step, span) = match self {
            Self::Hour => (Duration::from_secs(10), Duration::from_hours(1)),
            Self::Day => (Duration::from_mins(5), Duration::from_hours(24)),
            Self::Week => (Duration::from_mins(30), Duration::from_hours(7 * 24)),
            Self::Month => (Duration::from_hours(2), Duration::from_hours(31 * 24)),
        };
        (step.as_millis() as u64, span.as_secs() / step.as_secs())
    }
}

impl Series {
    pub fn restore(&mut self, slot: Slot, bucket: Bucket) {
        self.buckets.insert(slot, bucket);
    }

    pub fn add(&mut self, now_unix_ms: u64, elapsed: Duration, cores: Cores, queue: Queue) {
        let Cores { working, available, in_owners_use, unavailable } = cores;
        let levels = [
            working,
            available,
            in_owners_use,
            unavailable,
            queue.jobs_running,
            queue.jobs_waiting,
            queue.tasks_waiting,
        ];
        for range in Range::ALL {
            let (step_ms, count) = range.steps();
            let number = now_unix_ms / step_ms;
            let bucket = self.buckets.entry((range, number % count)).or_default();
            if bucket.number != number {
                *bucket = Bucket { number, ..Bucket::default() };
            }
            bucket.seconds += elapsed.as_secs_f64();
            bucket.sums.iter_mut().zip(levels).for_each(|(sum, level)| *sum += level as f64 * elapsed.as_secs_f64());
            self.unsaved.insert((range, number % count));
        }
    }

    pub fn take_unsaved(&mut self) -> impl Iterator<Item = (Slot, Bucket)> {
        std::mem::take(&mut self.unsaved).into_iter().map(|slot| (slot, self.buckets[&slot]))
    }

    pub fn chart(&self, range: Range, now_unix_ms: u64) -> Chart {
        let (step_ms, count) = range.steps();
        let first = (now_unix_ms / step_ms + 1).saturating_sub(count);
        let bucket = |number| self.buckets.get(&(range, number % count)).filter(|it| it.number == number);
        let buckets: Vec<_> =
            (first..first + count).map(|number| bucket(number).filter(|it| it.seconds > 0.0)).collect();
        let means = |level| buckets.iter().map(|bucket| bucket.map(|it| it.mean(level))).collect();
        Chart {
            start_unix_ms: first * step_ms,
            step_ms,
            cores_working: means(0),
            cores_available: means(1),
            cores_in_owners_use: means(2),
            cores_unavailable: means(3),
            jobs_running: means(4),
            jobs_waiting: means(5),
            tasks_waiting: means(6),
        }
    }
}

impl Bucket {
    fn mean(&self, level: usize) -> f32 {
        ((self.sums[level] / self.seconds * 100.0).round() / 100.0) as f32
    }
}
