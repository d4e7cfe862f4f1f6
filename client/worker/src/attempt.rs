//! One attempt at one task: fetch, run, deliver.

use crate::Allowance;
use crate::cache::{Cache, Copy, Room};
use crate::commons::{Place, Turn};
use crate::holdings::{Holdings, Phase};
use crate::runner::pool::{Dismissed, Runners, Seat};
use crate::runner::{Assignment, Message};
use anyhow::{Result, bail};
use gleaner_core::{
    Block, BlockId, Data, Encoded, Failure, Hash, Lease, Outcome, OutputUse, Piece, Stopwatch, Timing, Work, WorkerId,
};
use gleaner_net::protocol::{Report, Request};
use gleaner_net::{Connection, Disconnected, Refusal};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, Notify, mpsc, watch};
use tokio::task::block_in_place;

const RETRY_PAUSE: Duration = Duration::from_millis(200);
pub const FULL_COORDINATOR_PAUSE: Duration = Duration::from_secs(2);

/// What all of a worker's attempts share.
pub struct Workshop {
    pub allowance: parking_lot::Mutex<Allowance>,
    pub gpus: u16,
    /// Why it runs no programs.
    pub sandbox_fault: Option<String>,
    pub cache: Cache,
    pub runners: Runners,
    pub holdings: parking_lot::Mutex<Holdings>,
    pub place: Place,
    /// Of the whole PC.
    pub has_work: Arc<Notify>,
    /// Held while an offer is made, so that the newest goes last.
    pub offering: parking_lot::Mutex<()>,
    pub session: watch::Sender<Option<Session>>,
    pub has_been_welcomed: AtomicBool,
    pub has_reported_full_disk: AtomicBool,
    /// Bounded in effect by the leases held.
    pub reports: mpsc::UnboundedSender<Report>,
    pub outbox: Mutex<mpsc::UnboundedReceiver<Report>>,
    /// Held while shipped files are fetched, so that each comes once.
    pub unpacking: Mutex<()>,
}

#[derive(Clone)]
pub struct Session {
    pub connection: Connection,
    pub worker: WorkerId,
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
            let mut sessions = self.session.subscribe();
            loop {
                if let Some(Session { worker, .. }) = *sessions.borrow_and_update() {
                    let _ = self.reports.send(Report::Started(worker, lease.ticket, stopwatch.read()));
                }
                sessions.changed().await.expect("the workshop holds the sender");
            }
        };
        tokio::select! {
            biased;
            computed = computing => computed,
            never = announce => never,
        }
    }

    pub fn enter(&self, lease: &Lease, phase: Phase) {
        let mut holdings = self.holdings.lock();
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
        self.deliver(lease, &sections.collect::<Vec<_>>(), &outcome, &timing, &keep).await
    }

    /// Finds or fetches each piece. Those that arrive before a connection breaks are not fetched again.
    pub async fn fetch(&self, lease: &Lease, pieces: &[Piece], room: &Room<'_>) -> Result<HashMap<Piece, Copy>> {
        let mut copies =
            block_in_place(|| pieces.iter().filter_map(|piece| Some((*piece, room.find(piece)?))).collect());
        while let Err(error) = self.fetch_missing(lease, pieces, room, &mut copies).await {
            pause_or_fail(error).await?;
        }
        Ok(copies)
    }

    async fn fetch_missing(
        &self,
        lease: &Lease,
        wanted: &[Piece],
        room: &Room<'_>,
        copies: &mut HashMap<Piece, Copy>,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        let pieces: Vec<Piece> =
            wanted.iter().filter(|piece| !copies.contains_key(piece) && seen.insert(*piece)).copied().collect();
        if pieces.is_empty() {
            return Ok(());
        }
        let Session { connection, worker } = self.session().await;
        let request = Request::FetchInputs { worker, ticket: lease.ticket, pieces: pieces.clone(), cached: Vec::new() };
        let mut stream = connection.start(&request).await?;
        stream.receiver.answer::<()>().await?;
        room.receive(&pieces, &mut stream.receiver, |piece, copy| drop(copies.insert(piece, copy))).await
    }

    /// Returns once the result is durable. `sent` is given each output's place and hashes.
    pub async fn deliver(
        &self,
        lease: &Lease,
        outputs: &[Vec<Data>],
        outcome: &Outcome,
        timing: &Timing,
        sent: &(impl Fn(usize, &[Hash]) + Sync),
    ) -> Result<()> {
        let section_bytes: Vec<Vec<u64>> =
            outputs.iter().map(|sections| sections.iter().map(Data::len).collect()).collect();
        loop {
            let Session { connection, worker } = self.session().await;
            let request = Request::Deliver {
                worker,
                ticket: lease.ticket,
                section_bytes: section_bytes.clone(),
                outcome: outcome.clone(),
                timing: timing.clone(),
            };
            match send_blocks(&connection, &request, outputs, sent).await {
                Ok(()) => return Ok(()),
                Err(error) => pause_or_fail(error).await?,
            }
        }
    }

    pub async fn session(&self) -> Session {
        let mut sessions = self.session.subscribe();
        let session = sessions.wait_for(Option::is_some).await.expect("the workshop holds the sender");
        session.clone().expect("just waited for")
    }
}

pub async fn send_blocks(
    connection: &Connection,
    request: &Request,
    blocks: &[Vec<Data>],
    sent: &(impl Fn(usize, &[Hash]) + Sync),
) -> Result<()> {
    let mut stream = connection.start(request).await?;
    stream.receiver.answer::<()>().await?;
    let send = async {
        for (place, sections) in blocks.iter().enumerate() {
            let mut hashes = Vec::new();
            for section in sections {
                hashes.push(stream.sender.send_section(section, None).await?);
            }
            sent(place, &hashes);
        }
        Ok(())
    };
    let sent = send.await;
    stream.answer_after(sent).await
}

/// Work in hand is worth keeping through anything that will pass.
pub async fn pause_or_fail(error: anyhow::Error) -> Result<()> {
    let pause = match error.downcast_ref() {
        Some(Refusal::Unable(_)) => FULL_COORDINATOR_PAUSE,
        _ if error.is::<Disconnected>() => RETRY_PAUSE,
        _ => return Err(error),
    };
    tokio::time::sleep(pause).await;
    Ok(())
}
