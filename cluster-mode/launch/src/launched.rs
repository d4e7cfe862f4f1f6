//! The processes that started a run's nodes, from then until they have all ended.

use crate::launchers::Launch;
use crate::process::Process;
use anyhow::Result;
use parking_lot::Mutex;
use rustix::process::Signal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tempfile::TempPath;

/// How long the launchers get to end before each harsher request.
const PATIENCE: Duration = Duration::from_secs(3);

/// Dropping this gives the nodes a moment to exit by themselves, and then ends them.
#[derive(Default)]
pub struct Launched {
    processes: Vec<Process>,
    parcel_files: Mutex<Vec<TempPath>>,
    have_all_started: AtomicBool,
}

impl Launched {
    pub(crate) fn start(launches: Vec<Launch>) -> Result<Self> {
        let mut launched = Self::default();
        for mut launch in launches {
            launched.parcel_files.get_mut().extend(launch.parcel_file.take());
            launched.processes.push(Process::start(launch)?);
        }
        Ok(launched)
    }

    /// Describes a launcher that has ended or has lost a node, with its last words. Does not block.
    pub fn failure(&self) -> Option<String> {
        self.processes.iter().find_map(Process::failure)
    }

    /// To be called once every node has dialled in. Until then, dropping this interrupts the nodes at once.
    pub fn all_have_started(&self) {
        self.parcel_files.lock().clear();
        self.have_all_started.store(true, Ordering::Relaxed);
    }

    fn signal_all(&self, signal: Signal) {
        self.processes.iter().for_each(|process| process.signal(signal));
    }

    fn wait_for_all(&self) {
        let deadline = Instant::now() + PATIENCE;
        self.processes.iter().for_each(|process| process.wait_until(deadline));
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        self.processes.iter_mut().for_each(Process::close_input);
        // A launcher that is still connecting or queueing would not end by itself.
        if !*self.have_all_started.get_mut() {
            self.signal_all(Signal::INT);
        }
        for signal in [Signal::TERM, Signal::KILL] {
            self.wait_for_all();
            self.signal_all(signal);
        }
        self.wait_for_all();
    }
}
