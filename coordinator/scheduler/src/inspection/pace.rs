//! How fast a job's tasks have lately been ending.

use std::time::Duration;

const MARK_INTERVAL: Duration = Duration::from_secs(1);
const MARKS_MAX: usize = 128;
/// The rate is taken over at least this long, if the job is that old.
const WINDOW_MIN: Duration = Duration::from_secs(20);
/// Long tasks end in waves, so the window also spans this many results for each running attempt.
const WAVES_MIN: u64 = 2;

#[derive(Default)]
pub(crate) struct Pace {
    /// Older ones lie further apart.
    marks: Vec<Mark>,
    latest: Mark,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    at: Duration,
    results: u64,
}

#[derive(Clone, Copy)]
pub struct Rate {
    pub tasks_per_second: f64,
    /// The time since the latest result, which the rate leaves out.
    pub quiet: Duration,
}

impl Pace {
    pub fn note(&mut self, now: Duration, task_time: Duration) {
        match self.marks.last() {
            // The time for which the job waited for its first worker says nothing of its rate.
            None => self.marks.push(Mark { at: now.saturating_sub(task_time), results: 0 }),
            // A mark closes a burst of results, so that no window starts in the middle of one.
            Some(last) if now - self.latest.at >= MARK_INTERVAL || now - last.at >= 2 * MARK_INTERVAL => {
                self.marks.push(self.latest)
            }
            Some(_) => {}
        }
        self.latest = Mark { at: now, results: self.latest.results + 1 };
        if self.marks.len() == MARKS_MAX {
            let newer = self.marks.split_off(MARKS_MAX / 2);
            self.marks = self.marks.iter().copied().step_by(2).chain(newer).collect();
        }
    }

    pub fn recent(&self, now: Duration, attempts: u64) -> Option<Rate> {
        let since = |mark: &Mark| (self.latest.at - mark.at, self.latest.results - mark.results);
        let is_enough = |(time, results): &(Duration, u64)| *time >= WINDOW_MIN && *results >= WAVES_MIN * attempts;
        let (time, results) = self.marks.iter().rev().map(since).find(is_enough).or(self.marks.first().map(since))?;
        let tasks_per_second = results as f64 / time.as_secs_f64();
        (time >= MARK_INTERVAL).then(|| Rate { tasks_per_second, quiet: now - self.latest.at })
    }
}
