//! The progress bar, which shows only on a terminal, and why a job is waiting, which shows anywhere.

use gleaner_core::{JobState, JobStatus, say};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle, WeakProgressBar};
use parking_lot::Mutex;

/// The bar that is showing, or `Err` once a result has begun to share the terminal.
static SHOWING: Mutex<Result<Option<WeakProgressBar>, ()>> = Mutex::new(Ok(None));

/// Takes the bar off the terminal for good, so that it cannot overwrite a result.
pub fn make_way() {
    if let Ok(Some(bar)) = std::mem::replace(&mut *SHOWING.lock(), Err(()))
        && let Some(bar) = bar.upgrade()
    {
        bar.finish_and_clear();
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}

pub struct Progress {
    bar: ProgressBar,
    last_reason: Mutex<Option<String>>,
}

impl Progress {
    pub fn of_tasks() -> Self {
        Self::new("{elapsed:>4} [{wide_bar}] {pos}/{len} tasks")
    }

    pub fn of_upload(bytes: u64) -> Self {
        let progress = Self::new("{elapsed:>4} [{wide_bar}] {decimal_bytes}/{decimal_total_bytes} uploaded");
        progress.bar.set_length(bytes);
        progress
    }

    pub fn add(&self, amount: u64) {
        self.bar.inc(amount);
    }

    pub fn show(&self, status: &JobStatus) {
        self.bar.set_length(status.tasks.total);
        self.bar.set_position(status.tasks.finished);
        let mut last_reason = self.last_reason.lock();
        if status.state == JobState::Running && *last_reason != status.reason {
            last_reason.clone_from(&status.reason);
            if let Some(reason) = &status.reason {
                self.bar.suspend(|| say!("job {} is waiting: {reason}", status.id));
            }
        }
    }

    fn new(template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        match &mut *SHOWING.lock() {
            Ok(showing) => *showing = Some(bar.downgrade()),
            Err(()) => bar.set_draw_target(ProgressDrawTarget::hidden()),
        }
        Self { bar, last_reason: Mutex::default() }
    }
}
