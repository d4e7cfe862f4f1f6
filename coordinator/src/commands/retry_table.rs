//! `gleaner job retry --table`: new values for the rows that have no result yet.

use crate::budget::Budget;
use crate::submit::{self, TaskQuery};
use anyhow::Result;
use gleaner_core::{JobId, Sequence, bad_input};
use gleaner_net::Link;
use gleaner_scheduler::bags::{Builtin, Launch};
use std::path::Path;

/// A finished task's row cannot change, or its result would stand beside values that it was not made from.
pub async fn mend_table(link: &Link, job: JobId, bag: &mut Builtin, path: &Path) -> Result<()> {
    let old = match bag {
        Builtin::Sweep(sweep) if sweep.files.is_empty() => &mut sweep.parameters,
        _ => return Err(bad_input!("job {job} was not made from a table")),
    };
    let (new, name) = (old.mended(path)?, path.display());
    if new.columns() != old.columns() {
        return Err(bad_input!("{name} must have the columns of job {job}, in order: {}", old.columns().join(", ")));
    }
    if new.len() != old.len() {
        return Err(bad_input!("{name} must keep all {} rows of job {job}, and has {}", old.len(), new.len()));
    }
    let changed: Vec<u64> = (0..new.len()).filter(|row| new.row(*row) != old.row(*row)).collect();
    if let (Some(first), Some(last)) = (changed.first(), changed.last()) {
        let query = TaskQuery { job, sequence: Sequence::SoFar, positions: *first..last + 1, with_files: false };
        let mut ended = submit::fetch_tasks(link, query, &Budget::new(None, 1).pager);
        while let Some(report) = ended.recv().await.transpose()?.map(|task| task.report) {
            if report.outcome.failure.is_none() && changed.binary_search(&report.task.0).is_ok() {
                return Err(bad_input!(
                    "{name} changes the row of task {}, which has finished; put back `{}`, or run a new job",
                    Launch::number(report.task),
                    old.row(report.task.0).join(", ")
                ));
            }
        }
    }
    *old = new;
    Ok(())
}
