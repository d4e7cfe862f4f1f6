//! Holding tasks for as long as a test needs, however fast or slow the machine is.

use crate::wait_until;
use std::fs;
use tempfile::TempDir;

pub struct Gate(TempDir);

impl Default for Gate {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Gate {
    /// The option that lets a client's tasks reach it.
    pub fn option(&self) -> String {
        format!("--allow-write {}", self.0.path().display())
    }

    /// A line of shell that notes its arrival, and waits until the gate is open.
    pub fn line(&self) -> String {
        format!("echo >> {0}/arrivals; until [ -e {0}/open ]; do sleep 0.02; done", self.0.path().display())
    }

    pub fn arrivals(&self) -> usize {
        fs::read(self.0.path().join("arrivals")).map_or(0, |lines| lines.len())
    }

    #[track_caller]
    pub fn wait_for(&self, arrivals: usize) {
        wait_until(&format!("{arrivals} have come to the gate"), || (self.arrivals() >= arrivals).then_some(()));
    }

    pub fn open(&self) {
        fs::write(self.0.path().join("open"), "").unwrap();
    }
}
