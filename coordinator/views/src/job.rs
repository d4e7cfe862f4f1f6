//! A job's details, its failures, and one task.
//!
//! What needs a log, or the job's whole description, comes as a [`Draft`], to be finished outside the scheduler's lock.

mod details;
mod exceptions;
mod failures;
mod log;
mod several;
mod task;
#[cfg(test)]
mod tests;

pub use details::{Download, JobDetails, TaskNeeds, ZIPPED_TASKS_MAX, details};
pub use exceptions::{exception, missing_module};
pub use failures::{FailedOn, FailureGroup, Failures, failures};
use gleaner_core::Encoded;
pub use log::{LogEnd, LogPlace, Stream};
pub use several::several_tasks;
pub use task::{TaskDetails, TaskParameter, TaskState, task};

/// A view that still lacks its tasks' parameters and logs.
pub struct Draft<View> {
    view: View,
    bag: Encoded,
}

/// No command, parameter or cause is shown longer.
const TEXT_BYTES_MAX: usize = 4096;

fn clipped(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(TEXT_BYTES_MAX)];
    if shown.len() < text.len() { format!("{shown}…") } else { text.into() }
}
