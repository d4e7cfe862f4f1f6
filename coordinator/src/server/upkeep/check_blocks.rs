//! Reading every block and release, and comparing what is there with what is needed.

use super::check::Check;
use crate::server::storage::block_files::BlockFiles;
use crate::server::storage::records::Table;
use anyhow::{Result, ensure};
use gleaner_catalog::StoredBlock;
use gleaner_core::{BlockId, JobId, JobState, MemberId, ReleaseName, decode};
use gleaner_scheduler::{Effect, Scheduler};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;

type Holds = HashMap<BlockId, i64>;

impl Check<'_> {
    pub fn blocks(&mut self, mut scheduler: Scheduler) -> Result<()> {
        let (files, mut holds) = (BlockFiles::for_reading(self.folder.blocks()), Holds::new());
        for (key, _) in self.records.scan(&[Table::Uploads as u8]).flatten() {
            holds.extend(decode(&key[1..]).map(|(MemberId(_), block)| (block, 1)));
        }
        let mut lost = count_holds(&mut holds, &mut scheduler);
        let (mut intact, mut damaged, mut leaked) = (Vec::new(), BTreeMap::<PathBuf, u64>::new(), 0);
        let mut unrecorded = lost.len();
        for record in self.records.scan(&[Table::Blocks as u8]) {
            let (key, value) = record?;
            let Ok(stored) = value.and_then(|value| StoredBlock::from_record(&key, &value)) else { continue };
            let id = stored.block.id;
            self.outcome.blocks += 1;
            unrecorded -= usize::from(lost.contains(&id));
            if !holds.contains_key(&id) {
                leaked += 1;
            } else if is_intact(&files, &stored)? {
                lost.remove(&id);
                intact.push((id, stored.file));
                continue;
            } else {
                *damaged.entry(files.path(stored.file)).or_default() += 1;
            }
            self.changes.push(Table::Blocks.delete(&id));
        }
        for (path, count) in &damaged {
            let fault = if path.exists() { "is damaged" } else { "is missing" };
            self.found(format!("{} {fault}, with {count} blocks", path.display()), "those blocks are dropped");
        }
        if unrecorded > 0 {
            self.found(format!("{unrecorded} blocks that jobs need have no record"), "they count as missing");
        }
        self.lose(&mut scheduler, &lost);
        let fate = if self.has_lost_records { "their files are set aside" } else { "they are deleted" };
        if leaked > 0 {
            self.found(format!("{leaked} blocks have leaked: nothing needs them"), fate);
        }

        // A job that has just failed lets go of its other blocks.
        count_holds(&mut holds, &mut scheduler);
        let (mut kept, mut accounted) = (HashSet::new(), HashSet::<PathBuf>::from_iter(damaged.into_keys()));
        for (id, file) in intact {
            if holds[&id] > 0 {
                kept.insert(file);
            } else {
                accounted.insert(files.path(file));
                self.changes.push(Table::Blocks.delete(&id));
            }
        }
        let mut unnamed = 0;
        for entry in self.folder.blocks().read_dir()? {
            let path = entry?.path();
            let number = path.file_name().and_then(|name| name.to_str()?.parse().ok());
            if number.is_some_and(|number| !kept.contains(&number)) {
                unnamed += u64::from(!accounted.contains(&path));
                self.doomed.push(path);
            }
        }
        if unnamed > 0 {
            self.found(format!("{unnamed} block files have leaked: no block that is needed lies in them"), fate);
        }
        Ok(())
    }

    fn lose(&mut self, scheduler: &mut Scheduler, lost: &BTreeSet<BlockId>) {
        if lost.is_empty() {
            return;
        }
        let jobs: Vec<JobId> = scheduler.jobs().map(|(job, _)| job).collect();
        let before: Vec<_> = jobs.iter().filter_map(|job| scheduler.status(*job)).collect();
        scheduler.blocks_lost(lost);
        for (before, after) in before.iter().zip(jobs.iter().filter_map(|job| scheduler.status(*job))) {
            let fault = format!("job {} has lost blocks", after.id);
            if after.state == JobState::Failed && after.reason != before.reason {
                self.found(fault, format!("it fails: {}", after.reason.unwrap_or_default()));
            } else if let again @ 1.. = after.tasks.retried - before.tasks.retried {
                self.found(fault, format!("{again} of its tasks run again"));
            }
        }
        self.changes.extend(scheduler.take_changes());
    }

    pub fn releases(&mut self) -> Result<()> {
        for record in self.records.scan(&[Table::Releases as u8]) {
            let Ok(name) = decode::<ReleaseName>(&record?.0[1..]) else { continue };
            let path = self.folder.releases().join(name.to_string());
            if let Err(error) = gleaner_release::signer_of(&path) {
                self.found(format!("the release {name} is damaged: {error:#}"), "it is withdrawn; publish it again");
                self.changes.push(Table::Releases.delete(&name));
                self.doomed.push(path);
            }
        }
        Ok(())
    }
}

/// Applies the scheduler's effects so far, and returns the blocks that they hold.
fn count_holds(holds: &mut Holds, scheduler: &mut Scheduler) -> BTreeSet<BlockId> {
    let mut held = BTreeSet::new();
    for effect in scheduler.take_effects() {
        match effect {
            Effect::Hold(block) => {
                *holds.entry(block).or_default() += 1;
                held.insert(block);
            }
            Effect::Drop(block) => *holds.entry(block).or_default() -= 1,
            _ => {}
        }
    }
    held
}

/// A file that this user may not read is not damaged.
fn is_intact(files: &BlockFiles, stored: &StoredBlock) -> Result<bool> {
    let (is_intact, path) = (files.is_intact(stored)?, files.path(stored.file));
    let is_denied = !is_intact && File::open(&path).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    ensure!(!is_denied, "cannot read {}; run this as the coordinator's user", path.display());
    Ok(is_intact)
}
