//! One attempt at one sub-net: fetch its inputs, run it as a job, and deliver what it gives.

use super::{Session, SubNets};
use crate::server::{Conclusion, HeldBlock};
use anyhow::{Context, Result, bail};
use gleaner_core::{Data, Failure, Lease, Piece, Stopwatch, Timing, Work};
use gleaner_net::protocol::{Report, Request};
use gleaner_scheduler::bags::sub_net_bag;
use gleaner_worker::{pause_or_fail, send_blocks};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use tokio::task::block_in_place;

/// A sub-net waits for PCs at least as long as a lease lasts.
const HEARTBEATS_OF_PATIENCE: u32 = 4;

impl SubNets {
    pub(super) async fn attempt(&self, lease: &Lease) -> Result<(), Failure> {
        let job = lease.ticket.job;
        match self.run(lease).await {
            Ok(true) => Ok(()),
            Ok(false) => {
                tracing::info!("handing back a sub-net of job {job}, for which no PC is available here");
                Err(Failure::Interrupted)
            }
            Err(error) => {
                tracing::warn!("a sub-net of job {job}: {error:#}");
                Err(Failure::Error(format!("{error:#}")))
            }
        }
    }

    /// Returns whether it ran to its end, well or badly.
    async fn run(&self, lease: &Lease) -> Result<bool> {
        let Work::SubNet(work) = &lease.work else { bail!("a relay runs only sub-nets") };
        let mut stopwatch = Stopwatch::start();
        let patience = self.session().await.heartbeat * HEARTBEATS_OF_PATIENCE;
        let title = self.titles.lock().get(&lease.ticket.job).cloned().unwrap_or_default();
        let inputs = self.fetch(lease).await?;
        stopwatch.fetched();
        let job = block_in_place(|| self.grid.submit(title, sub_net_bag(work, &lease.inputs)?, inputs))?;
        let lane = self.lanes.take(1);
        stopwatch.seated(&lane);
        let announce = async {
            let mut sessions = self.session.subscribe();
            loop {
                if let Some(Session { worker, .. }) = *sessions.borrow_and_update() {
                    let _ = self.reports.send(Report::Started(worker, lease.ticket, stopwatch.read()));
                }
                sessions.changed().await.expect("this holds the sender");
            }
        };
        let has_ended = tokio::select! {
            has_ended = job.has_ended(patience) => has_ended?,
            never = announce => never,
        };
        drop(lane);
        if has_ended {
            let timing = stopwatch.read();
            self.deliver(lease, block_in_place(|| job.conclude())?, timing).await?;
        }
        Ok(has_ended)
    }

    /// A block for each of the lease's pieces. One job's attempts take turns, so that what they share comes once.
    async fn fetch(&self, lease: &Lease) -> Result<Vec<Arc<HeldBlock>>> {
        let (job, turns) = (lease.ticket.job, self.inputs.turns(lease.ticket.job));
        let _turn = turns.lock().await;
        let mut found = lease.pieces().filter_map(|piece| Some((*piece, self.inputs.find(job, *piece)?))).collect();
        while let Err(error) = self.fetch_missing(lease, &mut found).await {
            pause_or_fail(error).await?;
        }
        Ok(lease.pieces().map(|piece| found[piece].clone()).collect())
    }

    async fn fetch_missing(&self, lease: &Lease, found: &mut HashMap<Piece, Arc<HeldBlock>>) -> Result<()> {
        let mut seen = HashSet::new();
        let pieces: Vec<Piece> =
            lease.pieces().filter(|it| !found.contains_key(it) && seen.insert(*it)).copied().collect();
        if pieces.is_empty() {
            return Ok(());
        }
        let (Session { connection, worker, .. }, ticket) = (self.session().await, lease.ticket);
        let request = Request::FetchInputs { worker, ticket, pieces: pieces.clone(), cached: Vec::new() };
        let mut stream = connection.start(&request).await?;
        stream.receiver.answer::<()>().await?;
        for piece in pieces {
            let received = self.grid.receive(&mut stream.receiver, piece.bytes).await;
            let block = connection.report_any_damage(piece.block, received).await.context("cannot fetch an input")?;
            let block = Arc::new(block);
            self.inputs.keep(ticket.job, piece, block.clone(), self.grid.free_disk_bytes());
            found.insert(piece, block);
        }
        Ok(())
    }

    /// Returns once the result is durable.
    async fn deliver(&self, lease: &Lease, (outputs, outcome): Conclusion, timing: Timing) -> Result<()> {
        loop {
            let (Session { connection, worker, .. }, ticket) = (self.session().await, lease.ticket);
            let section_bytes = outputs.iter().map(|sections| sections.iter().map(Data::len).collect()).collect();
            let (outcome, timing) = (outcome.clone(), timing.clone());
            let request = Request::Deliver { worker, ticket, section_bytes, outcome, timing };
            match send_blocks(&connection, &request, &outputs, &|_, _| {}).await {
                Ok(()) => return Ok(()),
                Err(error) => pause_or_fail(error).await?,
            }
        }
    }
}
