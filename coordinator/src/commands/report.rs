//! What commands print on standard output.

use anyhow::{Result, bail};
use clap::Args;
use gleaner_core::{JobState, JobStatus, without_controls};
use serde::Serialize;
use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};
use tabwriter::TabWriter;

/// The last second of the year 9999, after which no date can be printed.
const UNIX_MS_MAX: u64 = 253_402_300_799_000;

#[derive(Args, Clone, Copy, Default)]
pub struct JsonFlag {
    /// Print JSON on standard output
    #[arg(long)]
    pub json: bool,
}

impl JsonFlag {
    /// Prints the value as JSON, or else the rows, whose cells are separated by tabs.
    pub fn print(self, value: &impl Serialize, rows: impl IntoIterator<Item = String>) -> Result<()> {
        if self.json {
            return Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?);
        }
        let mut table = TabWriter::new(io::stdout());
        rows.into_iter().try_for_each(|row| writeln!(table, "{}", row.trim_end()))?;
        Ok(table.flush()?)
    }

    /// Ends a command that waited for a job. It fails unless the job finished.
    pub fn conclude(self, status: &JobStatus) -> Result<()> {
        self.print(status, [])?;
        require_finished(status)
    }
}

pub fn require_finished(status: &JobStatus) -> Result<()> {
    match status.state {
        JobState::Finished => Ok(()),
        JobState::Cancelled => bail!("job {} was cancelled", status.id),
        _ => bail!("job {} failed: {}", status.id, status.reason.as_deref().unwrap_or_default()),
    }
}

/// One row for each counter. Their names are a program's.
pub fn counter_rows(status: &JobStatus) -> impl Iterator<Item = String> {
    status.counters.iter().flat_map(move |(group, all)| {
        all.iter().map(move |(name, total)| format!("{}: {}={total}", without_controls(group), without_controls(name)))
    })
}

pub fn date(unix_ms: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(unix_ms.min(UNIX_MS_MAX))).to_string()
}
