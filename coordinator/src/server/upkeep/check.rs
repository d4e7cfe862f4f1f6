//! `gleaner check`: finding what is wrong with a stopped grid's state, and repairing it in one commit.

use super::numbers::Numbers;
use crate::server::DataFolder;
use crate::server::storage::records::Records;
use anyhow::{Context, Result};
use gleaner_core::{bad_input, create_private_folder, private_temporary_folder};
use gleaner_scheduler::Change;
use serde::Serialize;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

const RESTORE_ADVICE: &str =
    "keep this folder, and restore the latest backup to a new one: `gleaner restore FILE --data NEW`";

/// The field names are those of `--json`.
#[derive(Default, Serialize)]
pub struct Checked {
    pub records: u64,
    pub blocks: u64,
    pub faults: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    pub fault: String,
    /// What was done, or else what would be or should be.
    pub remedy: String,
    pub repaired: bool,
}

pub(super) struct Check<'a> {
    pub folder: &'a DataFolder,
    pub records: &'a Records,
    pub repairs: bool,
    pub outcome: Checked,
    pub changes: Vec<Change>,
    /// To remove after the commit.
    pub doomed: Vec<PathBuf>,
    pub has_lost_records: bool,
}

pub fn check(folder: &DataFolder, repairs: bool) -> Result<Checked> {
    folder.require_grid()?;
    if folder.running_coordinator().is_ok() {
        return Err(bad_input!("a coordinator is serving {}; stop it first", folder.0.display()));
    }
    let _claim = folder.claim()?;
    let beyond_repair = |fault: String| Checked {
        faults: vec![Finding { fault, remedy: RESTORE_ADVICE.into(), repaired: false }],
        ..Checked::default()
    };
    let scratch = private_temporary_folder(&folder.snapshots())?;
    let ((records, loss), unopened) = match Records::open_despite_loss(&folder.records()) {
        Ok(opened) => (opened, None),
        Err(error) => match Records::salvage(&folder.records(), scratch.path()) {
            Ok(salvaged) => (salvaged, Some(format!("{error:#}"))),
            Err(_) => return Ok(beyond_repair(format!("{error:#}"))),
        },
    };
    let (outcome, changes, doomed) = Default::default();
    let has_lost_records = loss.is_some();
    let mut check = Check { folder, records: &records, repairs, outcome, changes, doomed, has_lost_records };
    if !check.has_authority() {
        return Ok(beyond_repair(unopened.unwrap_or("the grid's authority is lost".into())));
    }
    let is_salvaged = unopened.map(|fault| check.found(fault, "the records are read again from sled's log")).is_some();
    if let Some(loss) = loss {
        let remedy =
            "the grid goes on from the records that remain; a revocation may be undone, and a backup may hold more";
        check.found(loss, remedy);
    }
    check.tables()?;
    let jobs = check.jobs()?;
    check.blocks(jobs)?;
    check.releases()?;
    check.conclude(is_salvaged)
}

impl Check<'_> {
    pub fn found(&mut self, fault: String, remedy: impl Into<String>) {
        self.outcome.faults.push(Finding { fault, remedy: remedy.into(), repaired: self.repairs });
    }

    fn conclude(mut self, is_salvaged: bool) -> Result<Checked> {
        if self.repairs && !self.outcome.faults.is_empty() {
            if self.has_lost_records {
                self.changes.extend(Numbers::skip(self.records, Duration::ZERO)?);
            }
            self.records.commit(self.changes).context("cannot store the repairs")?;
            if is_salvaged {
                self.doomed.push(self.records.supersede(&self.folder.records())?);
            }
            self.doomed.retain(|path| path.exists());
            // What seems to have leaked may be the only copy of a lost job's data.
            let shelter = match (self.has_lost_records || is_salvaged) && !self.doomed.is_empty() {
                true => {
                    create_private_folder(&self.folder.set_aside())?;
                    Some(tempfile::Builder::new().prefix("files-").tempdir_in(self.folder.set_aside())?.keep())
                }
                false => None,
            };
            for path in &self.doomed {
                let name = path.strip_prefix(&self.folder.0)?.iter().collect::<Vec<_>>().join(OsStr::new("-"));
                let removed = match &shelter {
                    Some(shelter) => std::fs::rename(path, shelter.join(name)),
                    None => std::fs::remove_file(path),
                };
                removed.with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(self.outcome)
    }
}
