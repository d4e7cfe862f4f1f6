//! `--report`: a job's page as one self-contained file.

mod file;
mod recorder;

use anyhow::Result;
pub use file::ReportFile;
use gleaner_views::job::{LogEnd, LogPlace};
use gleaner_views::report::Snapshot;
pub use recorder::Recorder;

/// `read` gives `None` for a log that it does not have.
pub fn page(snapshot: Snapshot, read: impl FnMut(LogPlace) -> Option<LogEnd>) -> Result<String> {
    let title = format!("{} · Gleaner", snapshot.status.name);
    Ok(gleaner_dashboard::self_contained(&title, &snapshot.answers(read)?))
}
