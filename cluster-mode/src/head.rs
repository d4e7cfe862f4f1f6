//! The head: the process that the user started. It gives the job commands a cluster to run on.

mod crew;
mod delivery;
mod directory;
mod events;
mod inputs;
mod lending;
mod muster;
mod run;
mod saving;
mod state;
mod state_folder;
mod termination;

use crate::Options;
use anyhow::{Context, Result};
use crew::Crew;
use gleaner::site::{Budget, Consumer, PlannedJob, Recorder, Site, private_folder_in};
use gleaner_core::{Hash, JobStatus, bad_input, create_private_folder, machine, say};
use gleaner_launch::Allocation;
pub use lending::lend;
use parking_lot::Mutex;
pub use saving::Saved;
use state_folder::StateFolder;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Instant;
use tempfile::TempDir;

#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    options: Options,
    command: Vec<OsString>,
    crew: Mutex<Option<Crew>>,
    state: Mutex<Option<StateFolder>>,
}

impl Cluster {
    /// Nothing starts until the job's own arguments have been accepted.
    pub fn new(options: Options, command: &[OsString]) -> Self {
        Self(Arc::new(Shared { options, command: command.into(), crew: Mutex::default(), state: Mutex::default() }))
    }

    /// Waits for the nodes to end. A saved state goes once the job's output has been published.
    pub fn close(self, outcome: Result<()>) -> Result<()> {
        drop(self.0.crew.lock().take());
        match (self.0.state.lock().take(), &outcome) {
            (Some(state), Err(error)) if state.holds_a_job() => {
                if !error.is::<Saved>() {
                    say!("{} keeps the saved job; remove it to start again", state.path.display());
                }
            }
            (state, _) => state.into_iter().for_each(StateFolder::remove),
        }
        outcome
    }
}

impl Site for Cluster {
    fn open(&self, memory_bytes: Option<u64>, threads: Option<u16>) -> Result<Budget> {
        let (options, allocation) = (&self.0.options, Allocation::find(&self.0.options.placement)?);
        let is_timed = options.state.is_some() || options.placement.time_limit.is_some();
        let time_left = is_timed.then(|| allocation.time_left()).transpose()?.flatten();
        match (&options.state, time_left) {
            (Some(folder), _) => *self.0.state.lock() = Some(StateFolder::open(folder, &self.0.command)?),
            (None, Some(_)) => {
                return Err(bad_input!("--time-limit says when to save the job, so it needs --state DIR"));
            }
            (None, None) => {}
        }
        if options.state.is_some() && time_left.is_none() {
            say!("there is no time limit, so only SIGTERM will save the job; --time-limit sets one");
        }
        let deadline = time_left.map(|left| Instant::now() + left);
        let crew = Crew::start(&allocation, options, memory_bytes, threads, deadline)?;
        Ok(self.0.crew.lock().insert(crew).budget.clone())
    }

    fn new_shared_folder(&self) -> Result<TempDir> {
        if let Some(state) = &*self.0.state.lock() {
            return state.new_shipped_folder();
        }
        let home = std::path::absolute(machine::home()?)?;
        create_private_folder(&home)?;
        Ok(private_folder_in(&home)?)
    }

    fn may_save(&self) -> bool {
        self.0.options.state.is_some()
    }

    fn run(
        &self,
        job: PlannedJob,
        fingerprint: Option<Hash>,
        consumer: Consumer,
        recorder: Option<&mut Recorder>,
    ) -> Result<JobStatus> {
        let crew = self.0.crew.lock().take().context("the cluster has not been opened")?;
        let mut state = self.0.state.lock();
        state.iter_mut().for_each(|state| state.fingerprint = fingerprint);
        run::run(&crew, job, consumer, state.as_mut(), recorder)
    }
}
