//! Windows. Each task has a job object, and in the sandbox a restricted token of low integrity and a desktop apart.

mod child;
mod command_line;
mod confine;
mod desktop;
mod firewall;
mod folder;
mod job;
mod meter;
mod network_check;
mod pacing;
mod process;
mod security;
mod self_test;
mod settled;
#[cfg(test)]
mod tests;
mod token;
mod watch;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::{Ending, Launch, Observer, Openings, context, shutting_down};
use child::Child;
use confine::Sandbox;
use job::Job;

pub use firewall::{close_network_to_tasks_of, remove_network_filters};
pub use folder::empty_folder;
pub use pacing::{Tree, cpu_time_with_descendants, yield_to_owner};
pub use self_test::self_test;
pub use settled::open_settled;

pub struct Launcher {
    sandbox: Option<Sandbox>,
}

impl Launcher {
    pub fn unconfined() -> io::Result<Self> {
        child::show_no_error_dialogs();
        Ok(Self { sandbox: None })
    }

    pub fn confined(openings: &Openings) -> io::Result<Self> {
        child::show_no_error_dialogs();
        Ok(Self { sandbox: Some(Sandbox::new(openings)?) })
    }

    pub fn run(&mut self, launch: &Launch, observe: Observer) -> io::Result<Ending> {
        match self.start(launch)? {
            Ok(child) => watch::until_gone(launch, child, self.sandbox.is_some(), observe),
            Err(cause) => Ok(Ending::NotStarted(cause)),
        }
    }

    fn start(&mut self, launch: &Launch) -> io::Result<Result<Child, String>> {
        let confinement = self.sandbox.as_mut().map(|sandbox| sandbox.prepare(launch)).transpose()?;
        let job = Job::for_task(&launch.limits, confinement.is_some()).map_err(context("cannot make a job object"))?;
        let (job, mut running) = (Arc::new(job), running());
        let jobs = running.as_mut().ok_or_else(shutting_down)?;
        jobs.retain(|job| job.strong_count() > 0);
        jobs.push(Arc::downgrade(&job));
        Child::start(launch, job, confinement)
    }
}

/// `None` once all tasks were ended.
fn running() -> MutexGuard<'static, Option<Vec<Weak<Job>>>> {
    static RUNNING: Mutex<Option<Vec<Weak<Job>>>> = Mutex::new(Some(Vec::new()));
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills the running task, from any thread. No task starts afterwards.
pub fn end_all_tasks() {
    for job in running().take().iter().flatten().filter_map(Weak::upgrade) {
        let _ = job.end();
    }
}
