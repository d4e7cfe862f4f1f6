//! The execution monitor's view of a job: each attempt, on its cores.

mod merge;
mod shapes;
#[cfg(test)]
mod tests;

use gleaner_core::{JobId, WorkerId};
use gleaner_scheduler::Scheduler;
use gleaner_scheduler::timeline::{Bar, Recording};
use serde::Deserialize;
pub use shapes::{Timeline, TimelineBars, TimelineWorker};
use utoipa::IntoParams;

const LIMIT_DEFAULT: usize = 20_000;
/// Room for 100,000 tasks and their further attempts.
pub const LIMIT_MAX: usize = 150_000;

/// Quick to take under the scheduler's lock, and read outside it.
pub struct Snapshot {
    recording: Recording,
    kinds: Vec<String>,
    names: Vec<String>,
}

/// Which part of a timeline is wanted. By default, all of it.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Window {
    /// Leaves out the attempts that ended earlier.
    pub from_us: Option<u64>,
    /// Leaves out the attempts that were leased later.
    pub to_us: Option<u64>,
    /// From an earlier answer. Leaves out the attempts that had ended by then.
    pub cursor: Option<u64>,
    /// Past this many bars, neighbours of the same state are merged. 20,000 by default, and at most 150,000.
    pub limit: Option<usize>,
    /// Leaves out the bars of the workers before this place.
    pub from_worker: Option<usize>,
    /// Leaves out the bars of the workers from this place on.
    pub to_worker: Option<usize>,
    /// Only this task, counted from 1.
    pub task: Option<u64>,
    /// How many of the first workers need not be described again.
    pub known_workers: Option<usize>,
}

/// `None` if there is no such job, or if the scheduler keeps no timelines.
pub fn snapshot(scheduler: &Scheduler, job: JobId, name_of: impl Fn(WorkerId) -> String) -> Option<Snapshot> {
    let recording = scheduler.recording(job)?;
    let names = recording.lanes.iter().map(|lane| name_of(lane.worker)).collect();
    Some(Snapshot { recording, names, kinds: scheduler.kinds(job).iter().map(|kind| kind.name.clone()).collect() })
}

impl Snapshot {
    pub fn for_report(&self) -> Timeline {
        self.view(Window { limit: Some(LIMIT_MAX), ..Window::default() })
    }

    /// It may go through millions of bars.
    pub fn view(&self, window: Window) -> Timeline {
        let Recording { started_unix_ms, now_us, ref lanes, ref ended } = self.recording;
        let times = window.from_us.unwrap_or(0)..window.to_us.unwrap_or(u64::MAX);
        let to_worker = window.to_worker.unwrap_or(usize::MAX).min(lanes.len());
        let places = window.from_worker.unwrap_or(0).min(to_worker)..to_worker;
        let rows = lanes[places.clone()].iter().map(|lane| usize::from(lane.capacity.cores)).sum();
        let limit = window.limit.unwrap_or(LIMIT_DEFAULT).min(LIMIT_MAX);
        let is_wanted = |bar: &Bar| {
            places.contains(&(bar.lane as usize))
                && bar.leased_us <= times.end
                && bar.ended_us() >= times.start
                && window.task.is_none_or(|task| task.checked_sub(1) == Some(bar.task.0))
        };

        let new = ended.since(window.cursor.unwrap_or(0)).copied().filter(is_wanted);
        let (new, merged_us) = merge::fit(new, times.clone(), rows, limit);
        let open: Vec<Bar> = places.clone().flat_map(|place| lanes[place].open_bars(place as u32, now_us)).collect();
        let (open, open_merged_us) = merge::fit(open.iter().copied().filter(is_wanted), times.clone(), rows, limit);
        let workers = self.names.iter().zip(lanes).skip(window.known_workers.unwrap_or(0));
        Timeline {
            started_unix_ms,
            now_us,
            cursor: ended.positions().end,
            dropped: ended.positions().start,
            merged_us: merged_us.max(open_merged_us),
            kinds: self.kinds.clone(),
            workers: workers.map(|(name, lane)| TimelineWorker::new(name, &lane.capacity)).collect(),
            ended: TimelineBars::of(&new),
            open: TimelineBars::of(&open),
        }
    }
}
