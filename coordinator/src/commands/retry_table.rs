//! `gleaner job retry --table`: new values for the rows that have no result yet.

use crate::budget::Budget;
use crate::programs::TABLE_NAME;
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
    let (mut new, name) = (old.mended(path)?, path.display());
    if new.columns() != old.columns() {
        return Err(bad_input!("{name} must have the columns of job {job}, in order: {}", old.columns().join(", ")));
    }
    if new.len() != old.len() {
        return Err(bad_input!("{name} must keep all {} rows of job {job}, and has {}", old.len(), new.len()));
    }
    let changed: Vec<u64> = (0..new.len()).filter(|row| new.row(*row) != old.row(*row)).collect();
    let mut respelled = Vec::new();
    if let (Some(first), Some(last)) = (changed.first(), changed.last()) {
        let query = TaskQuery { job, sequence: Sequence::SoFar, positions: *first..last + 1, with_files: false };
        let mut ended = submit::fetch_tasks(link, query, &Budget::new(None, 1).pager);
        while let Some(report) = ended.recv().await.transpose()?.map(|task| task.report) {
            if report.outcome.failure.is_none() && changed.binary_search(&report.task.0).is_ok() {
                if old.row(report.task.0).iter().zip(&new.row(report.task.0)).all(|(old, new)| is_same_value(old, new))
                {
                    respelled.push(report.task.0);
                    continue;
                }
                return Err(bad_input!(
                    "{name} changes the row of task {}, which has finished; put back `{}`, or run a new job",
                    Launch::number(report.task),
                    old.row(report.task.0).join(", ")
                ));
            }
        }
    }
    new.restore(&respelled, old);
    *old = new;
    Ok(())
}

/// A retry ends by replacing `results.csv`, where someone may have mended cells for it.
pub fn refuse_to_lose_edits(bag: &Builtin, folder: &Path) -> Result<()> {
    let path = folder.join(TABLE_NAME);
    if matches!(bag, Builtin::Sweep(sweep) if sweep.parameters.is_edited_in(&path)) {
        let name = path.display();
        return Err(bad_input!(
            "{name} has other values than the job; add `--table {name}` to use them, or delete that file"
        ));
    }
    Ok(())
}

/// A spreadsheet spells numbers its own way when it saves.
fn is_same_value(old: &str, new: &str) -> bool {
    // Beyond this, different whole numbers can be the same `f64`.
    const EXACT_MAX: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    old == new || old.parse::<f64>().is_ok_and(|old| old.abs() < EXACT_MAX && new.parse() == Ok(old))
}
