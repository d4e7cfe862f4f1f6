//! The parent of a runner that has no nursery, on Linux. If the runner is killed, it inherits the task and ends it.
//!
//! The worker cannot do that itself, since it could not tell a task's orphans from its other children.

use super::command;
use anyhow::Result;
use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

/// Makes a process that is started as a runner its keeper.
pub const VARIABLE: &str = "GLEANER_KEEPS_RUNNER";

/// It shares the runner's output, so the worker sees that close only when the task has gone.
pub fn keep() -> Result<()> {
    // A shutdown asks every process to stop, and the runner's answer is the one that counts.
    ctrlc::set_handler(|| ())?;
    gleaner_sandbox::adopt_orphans()?;
    let status = command()?.env_remove(VARIABLE).stdin(Stdio::inherit()).stdout(Stdio::inherit()).status()?;
    if !status.success() {
        gleaner_sandbox::end_orphans(&HashSet::new());
    }
    std::process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}
