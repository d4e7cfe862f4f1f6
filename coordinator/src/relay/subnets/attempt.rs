//! One attempt at one sub-net: fetch its inputs, run it as a job, and deliver what it gives.

use super::SubNets;
use crate::server::HeldBlock;
use anyhow::{Context, Result, bail};
use gleaner_core::{Failure, JobId, Lease, Piece, Stopwatch, Work};
use gleaner_net::Receiver;
use gleaner_scheduler::bags::sub_net_bag;
use gleaner_worker::Intake;
use std::sync::Arc;
use tokio::task::block_in_place;

/// A sub-net waits for PCs at least as long as a lease lasts.
const HEARTBEATS_OF_PATIENCE: u32 = 4;

/// Makes a block of each piece, and keeps it for the job's later firings.
struct JobsIntake<'a>(&'a SubNets, JobId);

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
        let patience = self.conversation.session().await.heartbeat * HEARTBEATS_OF_PATIENCE;
        let title = self.conversation.title(lease.ticket.job);
        let inputs = self.fetch(lease).await?;
        stopwatch.fetched();
        let job = block_in_place(|| self.grid.submit(title, sub_net_bag(work, &lease.inputs)?, inputs))?;
        let lane = self.lanes.take(1);
        stopwatch.seated(&lane);
        let has_ended = tokio::select! {
            has_ended = job.has_ended(patience) => has_ended?,
            never = self.conversation.announce(lease.ticket, &stopwatch) => never,
        };
        drop(lane);
        if has_ended {
            let timing = stopwatch.read();
            let (outputs, outcome) = block_in_place(|| job.conclude())?;
            self.conversation.deliver(lease.ticket, &outputs, &outcome, &timing, &|_, _| {}).await?;
        }
        Ok(has_ended)
    }

    /// A block for each of the lease's pieces. One job's attempts take turns, so that what they share comes once.
    async fn fetch(&self, lease: &Lease) -> Result<Vec<Arc<HeldBlock>>> {
        let (job, turns) = (lease.ticket.job, self.inputs.turns(lease.ticket.job));
        let _turn = turns.lock().await;
        let pieces: Vec<Piece> = lease.pieces().copied().collect();
        let found = pieces.iter().filter_map(|piece| Some((*piece, self.inputs.find(job, *piece)?))).collect();
        let found = self.conversation.fetch(lease.ticket, &pieces, found, &JobsIntake(self, job)).await?;
        Ok(pieces.iter().map(|piece| found[piece].clone()).collect())
    }
}

impl Intake for JobsIntake<'_> {
    type Stored = Arc<HeldBlock>;

    async fn receive(
        &self,
        pieces: &[Piece],
        source: &mut Receiver,
        mut take: impl FnMut(Piece, Self::Stored) + Send,
    ) -> Result<()> {
        let Self(SubNets { grid, inputs, .. }, job) = self;
        for &piece in pieces {
            let received = grid.receive(source, piece.bytes).await;
            let block = source.connection().report_any_damage(piece.block, received).await;
            let block = Arc::new(block.context("cannot fetch an input")?);
            inputs.keep(*job, piece, block.clone(), grid.free_disk_bytes());
            take(piece, block);
        }
        Ok(())
    }
}
