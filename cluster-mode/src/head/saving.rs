//! Saving a job before its time runs out, or on SIGTERM. Each node writes the blocks that are still needed, and the
//! head the records.

use super::directory::Home;
use super::run::Run;
use super::state::State;
use super::state_folder::StateFolder;
use super::termination;
use crate::node::save;
use crate::protocol::{Errand, HEAD};
use crate::section::{self, Section, Stretch};
use anyhow::{Context, Result, anyhow};
use gleaner::site::Driven;
use gleaner_core::{BlockId, Data, JobStatus, TaskCounts, WorkerId};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Slurm's signal may come this much before the limit.
const MARGIN_MIN: Duration = Duration::from_secs(45);
/// What all nodes together are taken to write to the shared file system. A low guess costs less than a high one.
const BYTES_PER_SECOND: f64 = 200e6;
const CHECK_INTERVAL_MAX: Duration = Duration::from_secs(1);

/// Not a failure: the same command goes on from here.
#[derive(Debug, thiserror::Error)]
#[error("{cause}, so the job is saved in {} with {finished} tasks finished; the same command goes on from there", folder.display())]
pub struct Saved {
    cause: &'static str,
    folder: PathBuf,
    finished: u64,
}

/// For each node, its blocks with their serial numbers and sizes.
type Holdings = BTreeMap<u32, Vec<(BlockId, u64, u64)>>;

impl Run<'_> {
    /// Returns at the job's end, or else with [`Saved`].
    pub fn save_in_time(&self, folder: &mut StateFolder, before: &JobStatus) -> Result<()> {
        if !self.wait_until_time_is_short() {
            return Ok(());
        }
        // From here on no result is accepted. A further hold keeps each block while it is written.
        let holdings = self.driver.update(|state| {
            state.orders.clone().keys().for_each(|node| state.scheduler.worker_left(WorkerId((*node).into())));
            let holdings = holdings(state);
            holdings.values().flatten().for_each(|(block, ..)| state.directory.blocks.hold(*block));
            holdings
        });
        let files: BTreeMap<u32, PathBuf> =
            holdings.keys().chain([&HEAD]).map(|node| (*node, folder.new_blocks_file())).collect();
        let errand = |(node, blocks): (&u32, &Vec<(BlockId, u64, u64)>)| {
            Some((*node, Errand::Save(blocks.iter().map(|(_, serial, _)| *serial).collect(), files[node].clone())))
        };
        self.run_errands(|_| holdings.iter().map(errand).collect());

        // The blocks of a node that has died meanwhile are no longer in the directory.
        let mut state = self.driver.lock();
        if !state.is_running() {
            return Ok(());
        }
        for (node, blocks) in holdings {
            let mut end = 0;
            for (block, _, bytes) in blocks {
                if let Some(entry) = state.directory.blocks.get_mut(block) {
                    entry.home = Home::Saved(files[&node].clone(), end);
                }
                end += bytes;
            }
        }
        self.save_offered_inputs(&mut state, &files[&HEAD])?;
        let JobStatus { tasks: TaskCounts { finished, failed, .. }, counters, .. } = state.status();
        folder.store(state.scheduler.take_changes(), &state.directory)?;
        // A batch script that submitted itself again for this would never end.
        let is_stuck = (finished, failed, &counters) == (before.tasks.finished, before.tasks.failed, &before.counters);
        let saved = |cause| Saved { cause, folder: folder.path.clone(), finished };
        // Before the lock is given up, so that the job cannot finish as well.
        state.fail(match (termination::is_requested(), is_stuck) {
            (true, _) => saved("SIGTERM has come").into(),
            (false, false) => saved("the time is nearly up").into(),
            (false, true) => {
                anyhow!("no task ended before the time to save had come; the job needs a longer time limit")
            }
        });
        drop(state);
        self.driver.update(|_| Ok(()))
    }

    /// Returns false if the job ends first. At least half of the time is for the work.
    fn wait_until_time_is_short(&self) -> bool {
        let (start, mut state) = (Instant::now(), self.driver.lock());
        let goes_on = |state: &mut State| state.is_running() && !termination::is_requested();
        while goes_on(&mut state) {
            let left = self.crew.deadline.map_or(Duration::MAX, |deadline| {
                let bytes: u64 = holdings(&state).values().flatten().map(|(.., bytes)| bytes).sum();
                let margin = MARGIN_MIN + Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND);
                deadline.saturating_duration_since(Instant::now() + margin.min((deadline - start) / 2))
            });
            if left.is_zero() {
                break;
            }
            self.driver.changed.wait_while_for(&mut state, goes_on, left.min(CHECK_INTERVAL_MAX));
        }
        state.is_running()
    }

    /// Those that came from a stream or a compressed file.
    fn save_offered_inputs(&self, state: &mut State, path: &Path) -> Result<()> {
        let mut saved = Data::default();
        for entry in state.directory.blocks.values_mut() {
            let Home::Input(sections) = &mut entry.home else { continue };
            for stretch in sections.iter_mut().flatten().filter(|stretch| matches!(stretch, Stretch::Remote(_))) {
                let (offered, start) = (Section { stretches: vec![stretch.clone()], hash: None }, saved.len());
                let opened = section::open(&[&offered], self.crew.member.tier(), &self.crew.budget.pager, |_| None)?;
                saved.append(opened.into_iter().collect());
                *stretch = Stretch::File((path.into(), start..saved.len()), None);
            }
        }
        save(&saved, path).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn holdings(state: &State) -> Holdings {
    let mut holdings = Holdings::new();
    for (block, entry) in state.directory.blocks.iter() {
        if let Home::Node { node, serial, .. } = entry.home {
            holdings.entry(node).or_default().push((block, serial, entry.bytes()));
        }
    }
    holdings
}
