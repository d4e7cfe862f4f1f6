//! A real `gleaner relay` on loopback.

use crate::grid::{files_below, own_address};
use crate::{Desk, Process};
use std::path::PathBuf;

pub struct Relay {
    pub process: Option<Process>,
    /// Its data is in `relay`.
    pub desk: Desk,
    pub address: String,
    arguments: String,
}

impl Relay {
    pub(crate) fn start(desk: Desk, arguments: &str) -> Self {
        let mut relay = Self { process: None, desk, address: own_address(), arguments: arguments.into() };
        relay.restart();
        relay
    }

    /// Kills it first, if it runs.
    pub fn restart(&mut self) {
        self.process = None;
        let process =
            self.desk.start(&format!("gleaner relay --data relay --listen {} {}", self.address, self.arguments));
        process.wait_for_message("listening on");
        self.address = process.stderr().split("listening on ").nth(1).unwrap().lines().next().unwrap().into();
        self.process = Some(process);
    }

    pub fn cached_files(&self) -> Vec<PathBuf> {
        files_below(&self.desk.path("relay/relay-cache"))
    }

    pub(crate) fn option_for(relays: &[&Self]) -> String {
        relays.iter().map(|relay| format!(" --via {}", relay.address)).collect()
    }
}
