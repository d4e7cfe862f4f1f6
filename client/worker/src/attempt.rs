//! One attempt at one task: fetch, run, deliver.

use crate::Allowance;
use crate::cache::{Cache, Copy, Room};
use crate::commons::{Place, Turn};
use crate::conversation::Conversation;
use crate::holdings::Phase;
use crate::runner::pool::{Dismissed, Runners, Seat};
use crate::runner::{Assignment, Message};
use anyhow::{Result, bail};
use gleaner_core::{Block, BlockId, Encoded, Failure, Hash, Lease, Outcome, OutputUse, Piece, Stopwatch, Timing, Work};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;
use tokio::sync::{Mutex, Notify};
use tokio::task::block_in_place;

/// What all of a worker's attempts share.
pub struct Workshop {
    pub allowance: parking_lot::Mutex<Allowance>,
    pub gpus: u16,
    /// Why it runs no programs.
    pub sandbox_fault: Option<String>,
    pub cache: Cache,
    pub runners: Runners,
    pub conversation: Arc<Conversation>,
    pub place: Place,
    /// Of the whole PC.
    pub has_work: Arc<Notify>,
    /// Held while an offer is made, so that the newest goes last.
    pub offering: parking_lot::Mutex<()>,
    pub has_reported_full_disk: AtomicBool,
    /// Held while shipped files are fetched, so that each comes once.
    pub unpacking: Mutex<()>,
}

impl Workshop {
    pub async fn attempt(&self, lease: &Lease) -> Result<(), Failure> {
        let turn = self.place.queue(lease.share);
        tokio::select! {
            biased;
            () = turn.withdrawn() => Err(Failure::Interrupted),
            outcome = self.attempt_in_turn(lease, &turn) => outcome,
        }
    }

    async fn attempt_in_turn(&self, lease: &Lease, turn: &Turn<'_>) -> Result<(), Failure> {
        let outcome = match &lease.work {
            Work::Builtin(procedure) => Box::pin(self.attempt_builtin(lease, turn, procedure)).await,
            Work::Program(_) | Work::Step(..) => self.attempt_program(lease, turn).await,
            Work::SubNet(_) => Err(anyhow::anyhow!("only a relay runs a sub-net")),
        };
        turn.end();
        let Err(error) = outcome else { return Ok(()) };
        if error.is::<Dismissed>() {
            return Err(Failure::Interrupted);
        }
        tracing::warn!("a task of job {}: {error:#}", lease.ticket.job);
        Err(if self.is_due_to_full_disk(&error).await {
            Failure::Interrupted
        } else {
            Failure::Error(format!("{error:#}"))
        })
    }

    /// Waits for the task's cores, once it has its inputs.
    pub async fn seat(&self, lease: &Lease, turn: &Turn<'_>, stopwatch: &mut Stopwatch) -> Result<Seat<'_>> {
        stopwatch.fetched();
        turn.take().await;
        let seat = self.runners.seat(lease.share).await?;
        stopwatch.seated(&seat.cores);
        self.enter(lease, Phase::Running(Instant::now()));
        Ok(seat)
    }

    pub fn vacate(&self, seat: Seat<'_>, turn: &Turn<'_>, has_used_buffers: bool) {
        drop(seat);
        // An idle runner keeps them, and the next task on these cores may be another worker's.
        if has_used_buffers && self.place.is_contested() {
            self.runners.dismiss_idle();
        }
        turn.end();
    }

    /// If the computing takes long, the coordinator is told where it goes on.
    pub async fn compute<T>(&self, lease: &Lease, stopwatch: &Stopwatch, computing: impl Future<Output = T>) -> T {
        let announce = async {
            tokio::time::sleep(Timing::ANNOUNCED_AFTER).await;
            self.conversation.announce(lease.ticket, stopwatch).await
        };
        tokio::select! {
            biased;
            computed = computing => computed,
            never = announce => never,
        }
    }

    pub fn enter(&self, lease: &Lease, phase: Phase) {
        let mut holdings = self.conversation.holdings.lock();
        holdings.tasks_done += u64::from(phase == Phase::Delivering);
        if let Some(held) = holdings.attempts.get_mut(&lease.ticket) {
            held.phase = phase;
        }
    }

    async fn attempt_builtin(&self, lease: &Lease, turn: &Turn<'_>, procedure: &Encoded) -> Result<()> {
        let mut stopwatch = Stopwatch::start();
        // Each output of a built-in task is about as large as the input in its place.
        let input_bytes: Vec<u64> = lease.inputs.iter().map(|input| Piece::total_bytes(&input.pieces)).collect();
        let room = self.cache.reserve(lease.ticket.job, 2 * input_bytes.iter().sum::<u64>()).await?;
        let copies = self.fetch(lease, &lease.pieces().copied().collect::<Vec<_>>(), &room).await?;

        let outputs = input_bytes.iter().map(|&bytes| room.new_file(bytes)).collect::<Result<Vec<_>>>()?;
        let located = |pieces: &[Piece]| pieces.iter().map(|piece| copies[piece].location()).collect();
        let assignment = Assignment::Builtin {
            procedure: procedure.clone(),
            inputs: lease.inputs.iter().map(|input| located(&input.pieces)).collect(),
            outputs: outputs.iter().map(|file| file.path().into()).collect(),
        };
        outputs.iter().for_each(|file| file.set_reusable(false));
        let mut seat = self.seat(lease, turn, &mut stopwatch).await?;
        let frozen_before = self.runners.time_frozen();
        let Message::Done(section_bytes) = self.compute(lease, &stopwatch, seat.assign(&assignment)).await? else {
            bail!("the task's process gave the wrong kind of answer");
        };
        let timing = stopwatch.read();
        let computed_for = timing.compute.saturating_sub(self.runners.time_frozen() - frozen_before);
        let outcome = Outcome { microseconds: computed_for.as_micros() as u64, ..Outcome::default() };
        self.vacate(seat, turn, true);
        self.enter(lease, Phase::Delivering);
        outputs.iter().for_each(|file| file.set_reusable(true));
        room.put_back(&lease.inputs, copies);

        let sections =
            outputs.iter().zip(&section_bytes).map(|(file, lengths)| file.data(0..lengths.iter().sum()).split(lengths));
        // Kept before the answer comes, because the next task on this block may come first.
        let keep = |place: usize, hashes: &[Hash]| {
            if lease.outputs[place] == OutputUse::Intermediate {
                let block = Block { id: BlockId::of_sections(hashes), section_bytes: section_bytes[place][..].into() };
                let mut end = 0;
                for (piece, &hash) in block.pieces().zip(hashes) {
                    end += piece.bytes;
                    room.keep(piece, Copy { file: outputs[place].clone(), range: end - piece.bytes..end, hash });
                }
            }
        };
        self.conversation.deliver(lease.ticket, &sections.collect::<Vec<_>>(), &outcome, &timing, &keep).await
    }

    /// Finds or fetches each piece.
    pub async fn fetch(&self, lease: &Lease, pieces: &[Piece], room: &Room<'_>) -> Result<HashMap<Piece, Copy>> {
        let found = block_in_place(|| pieces.iter().filter_map(|piece| Some((*piece, room.find(piece)?))).collect());
        self.conversation.fetch(lease.ticket, pieces, found, room).await
    }
}
