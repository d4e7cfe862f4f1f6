//! `gleaner-cluster join`: lending the nodes to a grid.

use super::muster::{Enlisted, Muster};
use crate::Options;
use crate::protocol::{Lending, Purpose, receive, send};
use anyhow::{Result, bail};
use gleaner_core::say;
use gleaner_launch::Allocation;
use gleaner_worker::WorkerOptions;
use std::time::{Duration, Instant};

/// A lent node leaves this long before its allocation ends, so that its tasks go back at once.
const LEAVING_TIME: Duration = Duration::from_secs(10);

pub fn lend(options: &Options, invite: String, worker: WorkerOptions) -> Result<()> {
    invite.parse::<gleaner_net::Invite>()?;
    let allocation = Allocation::find(&options.placement)?;
    let end = allocation.time_left()?.map(|left| Instant::now() + left - LEAVING_TIME.min(left / 10));
    let muster = Muster::call(&allocation, options)?;
    say!(
        "lending {} to the grid{}",
        allocation.describe(),
        if end.is_some() { " until its time runs out" } else { "" }
    );
    for node in &muster.nodes {
        let mut worker = worker.clone();
        worker.memory.get_or_insert(if allocation.is_one_machine() {
            node.memory_bytes / 2
        } else {
            node.memory_bytes / 8 * 7
        });
        worker.gpus.get_or_insert(node.gpus);
        let time_left = end.map(|end| end.saturating_duration_since(Instant::now()));
        send(&node.stream, &Purpose::Lend(Lending { invite: invite.clone(), worker, cores: node.cores, time_left }))?;
    }
    let has_failed = |node: &Enlisted| {
        node.stream.set_read_timeout(None).expect("the socket is open");
        let outcome: Result<(), String> = receive(&node.stream).unwrap_or(Err("it has gone".into()));
        outcome.inspect_err(|cause| say!("{}: {cause}", node.name)).is_err()
    };
    let failed = std::thread::scope(|scope| {
        let waits: Vec<_> = muster.nodes.iter().map(|node| scope.spawn(move || has_failed(node))).collect();
        waits.into_iter().filter_map(|wait| wait.join().ok()).filter(|has_failed| *has_failed).count()
    });
    if failed > 0 {
        bail!("{failed} of {} nodes did not work for the grid to the end", muster.nodes.len());
    }
    Ok(())
}
