//! The nodes that a run may use.

use crate::launchers::{Launcher, Local, Pbs, Slurm, Ssh};
use crate::parcel::Parcel;
use crate::{Launched, Placement};
use anyhow::{Context, Result};
use gleaner_core::machine;
use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

pub struct Allocation {
    launcher: Box<dyn Launcher>,
    time_limit: Option<Duration>,
    found_at: Instant,
}

impl Allocation {
    pub fn find(placement: &Placement) -> Result<Self> {
        let nodes = placement.nodes.map(|nodes| usize::from(nodes.get()));
        let launcher: Box<dyn Launcher> = if let Some(hosts) = &placement.hosts {
            Box::new(Ssh { hosts: hosts.0.clone(), command: placement.ssh.clone().unwrap_or_default() })
        } else if let Some(slurm) = Slurm::find(nodes)? {
            Box::new(slurm)
        } else if let Some(pbs) = Pbs::find(nodes)? {
            Box::new(pbs)
        } else {
            Box::new(Local { nodes: nodes.unwrap_or(1) })
        };
        Ok(Self { launcher, time_limit: placement.time_limit, found_at: Instant::now() })
    }

    pub fn nodes(&self) -> usize {
        self.launcher.nodes()
    }

    /// Whether the nodes are this process's own children.
    pub fn is_one_machine(&self) -> bool {
        self.launcher.is_one_machine()
    }

    /// For example "3 nodes of Slurm job 17".
    pub fn describe(&self) -> String {
        let nodes = self.nodes();
        format!("{nodes} node{} {}", if nodes == 1 { "" } else { "s" }, self.launcher.whereabouts())
    }

    /// `None` means no limit. This may ask the batch system's server, so call it sparingly.
    pub fn time_left(&self) -> Result<Option<Duration>> {
        match self.time_limit {
            Some(limit) => Ok(Some(limit.saturating_sub(self.found_at.elapsed()))),
            None => self.launcher.time_left().context("cannot tell when the allocation ends; give --time-limit"),
        }
    }

    /// The host names and IP addresses under which the nodes may reach this process, best first.
    pub fn head_addresses(&self) -> Result<Vec<String>> {
        let loopback = Ipv4Addr::LOCALHOST.to_string();
        if self.is_one_machine() {
            return Ok(vec![loopback]);
        }
        let mut interfaces = if_addrs::get_if_addrs().context("cannot list this machine's network addresses")?;
        interfaces.retain(|interface| !interface.is_loopback() && !interface.is_link_local());
        // Every node is on the InfiniBand network, while a login node's others may lead outside.
        interfaces.sort_by_key(|interface| (interface.ip().is_ipv6(), !interface.name.starts_with("ib")));
        let mut addresses = vec![machine::host_name()];
        addresses.extend(interfaces.iter().map(|interface| interface.ip().to_string()));
        addresses.extend(interfaces.is_empty().then_some(loopback));
        Ok(addresses)
    }

    /// Starts this program on every node, where [`crate::arrive`] returns `message`. No other user can see it.
    pub fn start(&self, arguments: &[String], message: &str) -> Result<Launched> {
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        let mut words = vec![program.into_os_string()];
        words.extend(arguments.iter().map(OsString::from));
        Launched::start(self.launcher.launches(&words, &Parcel::new(message)?)?)
    }
}
