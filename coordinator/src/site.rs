//! What `gleaner-cluster` builds on: the job commands, run somewhere else than in this process or on a grid.

pub use crate::budget::Budget;
pub use crate::clock::Clock;
pub use crate::commands::Cli;
pub use crate::cores::{Cores, OwnCode, Terms};
pub use crate::delivery::{Delivery, Placement};
pub use crate::driver::{Driven, Driver, Held, JOB, capacity_for, refuse_unmet_needs};
pub use crate::files::read_ahead;
pub use crate::html_report::Recorder;
pub use crate::interrupt::{private_folder_in, set_removed_on_interrupt};
pub use crate::planned::{EndedTask, PlannedJob};
pub use crate::programs::{Collector, write_task_folder};
pub use crate::progress::Progress;
pub use crate::server::Records;

use anyhow::Result;
use gleaner_core::{Hash, JobStatus, machine};
use std::ffi::OsString;
use std::sync::OnceLock;
use tempfile::TempDir;

static SITE: OnceLock<Box<dyn Site>> = OnceLock::new();

/// Machines that work for this user alone, and see this user's files.
pub trait Site: Send + Sync {
    /// Called first, with `--memory` and `--threads`. The budget speaks of all the machines together.
    fn open(&self, memory_bytes: Option<u64>, threads: Option<u16>) -> Result<Budget>;

    /// For files that are made to be shipped.
    fn new_shared_folder(&self) -> Result<TempDir>;

    /// Whether the job may be saved, to go on in another run.
    fn may_save(&self) -> bool;

    /// If so, it gets a fingerprint of all that the job was given.
    fn run(
        &self,
        job: PlannedJob,
        fingerprint: Option<Hash>,
        consumer: Consumer,
        recorder: Option<&mut Recorder>,
    ) -> Result<JobStatus>;
}

/// What takes a job's results while it runs.
pub enum Consumer<'a> {
    Parts(&'a mut Delivery),
    Tasks(&'a mut Collector),
}

/// Runs a command line of `gleaner`, whose first word is the program's name. It may be called once.
pub fn run_command(arguments: Vec<OsString>, site: impl Site + 'static) -> Result<()> {
    SITE.get_or_init(|| Box::new(site));
    crate::run_command(arguments)
}

pub(crate) fn current() -> Option<&'static dyn Site> {
    SITE.get().map(|site| &**site)
}

/// One that tasks can read, wherever they run outside a grid.
pub(crate) fn new_shared_folder() -> Result<TempDir> {
    current().map_or_else(|| Ok(private_folder_in(&machine::scratch_folder())?), Site::new_shared_folder)
}
