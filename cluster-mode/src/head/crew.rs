//! The nodes, made ready for a job: their memory is divided, and they form a tier on one transport.

use super::muster::{Enlisted, Muster};
use crate::Options;
use crate::protocol::{HEAD, Purpose, Start};
use anyhow::{Result, anyhow};
use gleaner::site::Budget;
use gleaner_core::units::{MIB, show_size};
use gleaner_core::{Pager, bad_input, machine, say};
use gleaner_launch::Allocation;
use gleaner_memory::{Choice, Node, NodeSettings, Peer, Transport};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Instant;

/// For inputs that are no plain files, and results on their way to a stream. More of them spill.
const HEAD_BYTES_MAX: u64 = 256 * MIB;
/// With less, tasks are so small that keeping track of them takes more.
const BYTES_PER_CORE_MIN: u64 = 16 * MIB;

pub struct Crew {
    pub muster: Muster,
    /// The head's own place in the tier. It lends no memory.
    pub member: Node,
    /// Speaks of all the nodes' cores, and has the head's pager.
    pub budget: Budget,
    /// Each node's port in the tier.
    ports: Vec<u16>,
    pub deadline: Option<Instant>,
}

impl Crew {
    pub fn start(
        allocation: &Allocation,
        options: &Options,
        working_bytes: Option<u64>,
        threads: Option<u16>,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let mut muster = Muster::call(allocation, options)?;
        muster.nodes.iter_mut().for_each(|node| node.cores = threads.unwrap_or(node.cores));
        let tier_bytes = |node: &Enlisted| options.node_memory.unwrap_or(node.memory_bytes / 2);
        if let Some(node) = muster.nodes.iter().find(|node| tier_bytes(node) > node.memory_bytes) {
            return Err(bad_input!(
                "--node-memory is more than the {} that {} has",
                show_size(node.memory_bytes),
                node.name
            ));
        }
        // The last quarter is left to programs.
        let bytes_per_core = |node: &Enlisted| {
            let cores = u64::from(node.cores);
            working_bytes.unwrap_or((node.memory_bytes / 4).min(tier_bytes(node).max(cores * BYTES_PER_CORE_MIN)))
                / cores
        };
        let head_bytes = muster.nodes.iter().map(tier_bytes).fold(HEAD_BYTES_MAX, u64::min);
        let (transport, why) = choose_transport(&muster, options, tier_bytes, head_bytes)?;

        let spans_machines = muster.nodes.iter().any(|node| node.machine != muster.nodes[0].machine || !is_local(node));
        let ports: Vec<Result<u16, String>> = muster.ask(|number, node| Start {
            number,
            transport,
            is_on_loopback: allocation.is_one_machine(),
            spans_machines,
            tier_bytes: tier_bytes(node),
            cores: node.cores,
            bytes_per_core: bytes_per_core(node),
        })?;
        let named =
            |(port, node): (Result<u16, String>, &Enlisted)| port.map_err(|cause| anyhow!("on {}: {cause}", node.name));
        let ports = ports.into_iter().zip(&muster.nodes).map(named).collect::<Result<_>>()?;
        let pager = Pager::new(
            head_bytes,
            options.scratch.clone().filter(|folder| folder.is_dir()).unwrap_or_else(machine::scratch_folder),
        );
        let (secret, fabric, bind) = (muster.secret.clone(), options.fabric.clone(), muster.bind);
        let member = Node::start(NodeSettings { secret, number: HEAD, transport, fabric, bind, pager: pager.clone() })?;

        let cores = muster.nodes.iter().fold(0, |sum: u16, node| sum.saturating_add(node.cores));
        let least_per_core = muster.nodes.iter().map(bytes_per_core).min().unwrap_or_default();
        let budget = Budget { total_bytes: 2 * u64::from(cores) * least_per_core, threads: cores, pager };
        let pooled = show_size(muster.nodes.iter().map(tier_bytes).sum());
        say!(
            "{}: {cores} core{} and a tier of {pooled}, over {why}",
            allocation.describe(),
            if cores == 1 { "" } else { "s" }
        );
        Ok(Self { muster, member, budget, ports, deadline })
    }

    pub fn node(&self, number: u32) -> &Enlisted {
        &self.muster.nodes[number as usize - 1]
    }

    /// The living members, at the addresses by which `viewer` reaches them.
    pub fn peers(&self, viewer: u32, living: impl Iterator<Item = u32>) -> Vec<Peer> {
        let heads_machine = if viewer == HEAD { Ipv4Addr::LOCALHOST.into() } else { self.node(viewer).heads_ip };
        let node = |number: u32| {
            let ip = Some(self.node(number).ip).filter(|ip| !ip.is_loopback()).unwrap_or(heads_machine);
            let address = SocketAddr::new(ip, self.ports[number as usize - 1]);
            Peer { number, address, lends_memory: true }
        };
        let head =
            Peer { number: HEAD, address: SocketAddr::new(heads_machine, self.member.port()), lends_memory: false };
        [head].into_iter().chain(living.map(node)).collect()
    }
}

/// Whether it is on the head's machine.
fn is_local(node: &Enlisted) -> bool {
    node.ip == node.heads_ip || node.ip.is_loopback()
}

/// Also returns its name and the reason for it.
fn choose_transport(
    muster: &Muster,
    options: &Options,
    tier_bytes: impl Fn(&Enlisted) -> u64,
    head_bytes: u64,
) -> Result<(Transport, String)> {
    let fabric = &options.fabric;
    let mut probes: Vec<Result<String, String>> =
        muster.ask(|_, node| Purpose::Work(fabric.clone(), tier_bytes(node)))?;
    if fabric.transport == Choice::Tcp {
        return Ok((Transport::Tcp, "TCP".into()));
    }
    probes.push(fabric.probe(head_bytes));
    let head = format!("{}, where the run was started", machine::host_name());
    let names = muster.nodes.iter().map(|node| &node.name).chain([&head]);
    match probes.iter().zip(names).find_map(|(probe, name)| Some((name, probe.as_ref().err()?))) {
        None => Ok((Transport::Rdma, format!("RDMA ({})", probes[0].clone().unwrap_or_default()))),
        Some((name, why)) if fabric.transport == Choice::Rdma || fabric.rdma_device.is_some() => {
            Err(bad_input!("RDMA cannot be used on {name}: {why}"))
        }
        Some((name, why)) => Ok((Transport::Tcp, format!("TCP, because RDMA cannot be used on {name}: {why}"))),
    }
}
