//! Starting a process on each node, and learning what each has.

use crate::protocol::{CONTROL, Hello, SILENCE_MAX, Summons, receive, send};
use crate::{Options, node};
use anyhow::{Context, Result, bail};
use gleaner_core::bad_input;
use gleaner_launch::{Allocation, Launched};
use gleaner_memory::{Gate, Secret};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Shutdown, TcpStream};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// A scheduler may first have to run each node's prologue.
const ARRIVAL_TIME_MAX: Duration = Duration::from_secs(180);
const LAUNCHER_POLL: Duration = Duration::from_millis(50);

/// Dropping it ends the nodes, and waits for that.
pub struct Muster {
    pub secret: Secret,
    pub bind: IpAddr,
    /// In order of name.
    pub nodes: Vec<Enlisted>,
    _launched: Launched,
}

/// Its cores, memory and GPUs are its own share of its machine's.
pub struct Enlisted {
    pub stream: TcpStream,
    /// As the head sees it, and as it sees the head.
    pub ip: IpAddr,
    pub heads_ip: IpAddr,
    pub name: String,
    pub machine: String,
    pub cores: u16,
    pub memory_bytes: u64,
    pub gpus: u16,
}

impl Muster {
    pub fn call(allocation: &Allocation, options: &Options) -> Result<Self> {
        let (secret, (welcome, arrivals)) = (Secret::generate(), mpsc::channel());
        let bind = if allocation.is_one_machine() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }.into();
        let gate = Gate::open(bind, secret.clone(), CONTROL, move |stream| drop(welcome.send(stream)))?;
        let (addresses, scratch) = (allocation.head_addresses()?, options.scratch.clone());
        let summons =
            serde_json::to_string(&Summons { secret: secret.clone(), addresses, port: gate.port(), scratch })?;
        let launched = allocation.start(&[node::COMMAND.into()], &summons)?;

        let (mut arrived, start) = (Vec::new(), Instant::now());
        while arrived.len() < allocation.nodes() {
            let Ok(stream) = arrivals.recv_timeout(LAUNCHER_POLL) else {
                launched.failure().map_or(Ok(()), |cause| Err(anyhow::anyhow!("cannot start the nodes: {cause}")))?;
                if start.elapsed() > ARRIVAL_TIME_MAX {
                    bail!("only {} of {} nodes have started in three minutes", arrived.len(), allocation.nodes());
                }
                continue;
            };
            stream.set_read_timeout(Some(SILENCE_MAX))?;
            stream.set_write_timeout(None)?;
            arrived.push((receive::<Hello>(&stream).context("a node went as soon as it had come")?, stream));
        }
        launched.all_have_started();
        arrived.sort_by(|(left, _), (right, _)| left.name.cmp(&right.name));
        if let Some((name, fault)) =
            arrived.iter().find_map(|(hello, _)| Some((&hello.name, hello.scratch_fault.as_ref()?)))
        {
            return Err(bad_input!("on {name}: {fault}"));
        }
        Ok(Self {
            secret,
            bind,
            nodes: share_out(arrived).context("a node went while the run was starting")?,
            _launched: launched,
        })
    }

    /// Sends each node a message, and waits for all their answers. `question` gets the node's number.
    pub fn ask<Q: Serialize, A: DeserializeOwned>(&self, question: impl Fn(u32, &Enlisted) -> Q) -> Result<Vec<A>> {
        let gone = |node: &Enlisted| format!("{} went while the run was starting", node.name);
        for (number, node) in (1..).zip(&self.nodes) {
            send(&node.stream, &question(number, node)).with_context(|| gone(node))?;
        }
        self.nodes.iter().map(|node| receive(&node.stream).with_context(|| gone(node))).collect()
    }

    pub fn dismiss(&self) {
        self.nodes.iter().for_each(|node| drop(node.stream.shutdown(Shutdown::Both)));
    }
}

impl Drop for Muster {
    fn drop(&mut self) {
        self.dismiss();
    }
}

fn share_out(arrived: Vec<(Hello, TcpStream)>) -> io::Result<Vec<Enlisted>> {
    let mut sharers: HashMap<String, u16> = HashMap::new();
    arrived.iter().for_each(|(hello, _)| *sharers.entry(hello.machine.clone()).or_default() += 1);
    let mut served = HashMap::<String, u16>::new();
    let enlist = |(hello, stream): (Hello, TcpStream)| {
        let Hello { name, machine, cores, memory_bytes, machine_bytes, gpus, is_share_own, .. } = hello;
        let (count, earlier) =
            (if is_share_own { 1 } else { sharers[&machine] }, served.entry(machine.clone()).or_default());
        let place = std::mem::replace(earlier, *earlier + 1) % count;
        let cores = (cores / count + u16::from(place < cores % count)).max(1);
        // An allocation that sets no limit promises each node the whole machine.
        let memory_bytes = (memory_bytes / u64::from(count)).min(machine_bytes / u64::from(sharers[&machine]));
        // GPUs are numbered by machine, so they are not divided.
        let gpus = if place == 0 { gpus } else { 0 };
        let (ip, heads_ip) = (stream.peer_addr()?.ip(), stream.local_addr()?.ip());
        Ok(Enlisted { stream, ip, heads_ip, name, machine, cores, memory_bytes, gpus })
    };
    arrived.into_iter().map(enlist).collect()
}
