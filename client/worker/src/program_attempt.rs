//! An attempt at a task whose outputs are of unknown size: a program, or a step of MapReduce.

use crate::attempt::Workshop;
use crate::cache::{ANY_JOB, CacheFile};
use crate::commons::Turn;
use crate::conversation::{FULL_COORDINATOR_PAUSE, Session, send_blocks};
use crate::holdings::Phase;
use crate::runner::pool::{Dismissed, Seat};
use crate::runner::{Assignment, Message, ProgramRun, Ran};
use crate::{SHUTDOWN_LAG, looks_like_shutdown, unpack};
use anyhow::{Context, Result, bail};
use gleaner_core::units::GIB;
use gleaner_core::{
    Data, Lease, Mount, Origin, Outcome, OutputUse, Piece, Stopwatch, TaskInput, Ticket, Timing, Work, encode, machine,
};
use gleaner_net::protocol::{Report, Request, SMALL_RESULT_BYTES};
use gleaner_sandbox::Limits;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::task::block_in_place;

const PRINTED_BYTES_MAX: u64 = GIB;
const PROCESSES_MAX: u32 = 256;

impl Workshop {
    pub async fn attempt_program(&self, lease: &Lease, turn: &Turn<'_>) -> Result<()> {
        let (program, ticket, mut stopwatch) = (lease.work.program(), lease.ticket, Stopwatch::start());
        if let Some(fault) = program.and(self.sandbox_fault.as_ref()) {
            bail!("{fault}");
        }
        let (mounts, mut folders) = (program.map_or(&[][..], |program| &program.mounts), Vec::new());
        for mount in mounts {
            let is_shipped = !matches!(mount.origin, Origin::Content { .. });
            let is_wanted = is_shipped && mount.is_for(&machine::platform());
            folders.push(if is_wanted { Some(Box::pin(self.unpacked(lease, mount)).await?) } else { None });
        }
        // The inputs before the tars are read where they lie in the cache.
        let tars = mounts.iter().filter(|mount| matches!(mount.origin, Origin::Input(_))).count();
        let plain_inputs = &lease.inputs[..lease.inputs.len().saturating_sub(tars)];
        let pieces: Vec<Piece> =
            plain_inputs.iter().flat_map(|input| &input.pieces).chain(&lease.checkpoint).copied().collect();
        let (room, copies) = if pieces.is_empty() {
            (None, HashMap::new())
        } else {
            let room = self.cache.reserve(ticket.job, 2 * Piece::total_bytes(&pieces)).await?;
            let copies = Box::pin(self.fetch(lease, &pieces, &room)).await?;
            (Some(room), copies)
        };

        let mut seat = self.seat(lease, turn, &mut stopwatch).await?;
        let run = program.map(|program| ProgramRun {
            program: program.clone(),
            name: format!("task-{}-{}", ticket.job, ticket.task.0.saturating_add(1)),
            mounted: folders.iter().map(|folder| Some(folder.as_ref()?.path().join(Mount::ROOT))).collect(),
            cores: lease.share.cores,
            gpus: seat.gpus.clone(),
            limits: self.limits(lease),
            checkpoint: lease.checkpoint.map(|piece| copies[&piece].file.path().into()),
        });
        let located = |input: &TaskInput| input.pieces.iter().map(|piece| copies[piece].location()).collect();
        let inputs = plain_inputs.iter().map(located).collect();
        let frozen_before = self.runners.time_frozen();
        let assignment = Assignment::of(lease, run, inputs)?;
        let ran = self.compute(lease, &stopwatch, self.run_to_end(lease.ticket, &mut seat, &assignment)).await?;
        let (Ran { mut outcome, outputs }, timing, mut files) = (ran, stopwatch.read(), Vec::new());
        let mut open = |path: PathBuf, bytes| Ok(files.push_mut(self.take_from_runner(&path)?).data(0..bytes));
        let outputs = outputs.into_iter().map(|output| output.into_sections(&mut open)).collect::<Result<Vec<_>>>()?;
        self.vacate(seat, turn, matches!(lease.work, Work::Step(..)));
        drop(folders);
        let frozen = self.runners.time_frozen() - frozen_before;
        outcome.microseconds = outcome.microseconds.saturating_sub(frozen.as_micros() as u64);
        if looks_like_shutdown(&outcome) {
            tokio::time::sleep(SHUTDOWN_LAG).await;
        }
        self.enter(lease, Phase::Delivering);
        room.inspect(|room| room.put_back(plain_inputs, copies));
        self.hand_in(lease, outcome, &outputs, timing, !files.is_empty()).await
    }

    /// The file is gone if someone else has just stopped the runner.
    fn take_from_runner(&self, path: &Path) -> Result<Arc<CacheFile>> {
        self.cache.take_over(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Dismissed.into(),
            _ => anyhow::Error::from(error).context("cannot keep what the task has made"),
        })
    }

    /// Passes on what the program prints and saves meanwhile.
    async fn run_to_end(&self, ticket: Ticket, seat: &mut Seat<'_>, assignment: &Assignment) -> Result<Ran> {
        let mut message = seat.assign(assignment).await?;
        loop {
            let session = self.conversation.sessions.borrow().clone();
            match (message, session) {
                (Message::Ran(ran), _) => return Ok(ran),
                (Message::Printed(tails), Some(session)) => {
                    self.conversation.report(Report::Printed(session.worker, ticket, tails))
                }
                (Message::Saved(path, bytes), session) => {
                    let file = self.take_from_runner(&path)?;
                    if let Some(Session { connection, worker, .. }) = session {
                        // If this fails, the task's next checkpoint serves as well.
                        let request = Request::Checkpoint { worker, ticket, bytes };
                        let _ = Box::pin(send_blocks(&connection, &request, &[vec![file.data(0..bytes)]], &|_, _| {}))
                            .await;
                    }
                }
                _ => {}
            }
            message = seat.next_message().await?;
        }
    }

    fn limits(&self, lease: &Lease) -> Limits {
        let (cores, cache_bytes) = (self.place.cores_in_all(), self.allowance.lock().cache_bytes);
        // What a workflow's programs print is their data.
        let is_printed_for_people = lease.outputs.first() == Some(&OutputUse::Kept);
        Limits {
            time: None,
            memory_bytes: Some(lease.share.memory_bytes),
            disk_bytes: Some(cache_bytes / u64::from(cores.max(1)) * u64::from(lease.share.cores)),
            output_bytes: Some(if is_printed_for_people { PRINTED_BYTES_MAX.min(cache_bytes) } else { cache_bytes }),
            processes: Some(PROCESSES_MAX),
        }
    }

    /// A small result goes with the worker's reports. The coordinator then stops the attempt, so this never returns.
    async fn hand_in(
        &self,
        lease: &Lease,
        outcome: Outcome,
        outputs: &[Vec<Data>],
        timing: Timing,
        has_files: bool,
    ) -> Result<()> {
        if let Some(failure) = outcome.failure.as_ref().filter(|_| self.cache.is_disk_full()) {
            bail!("{failure}, while the disk was full");
        }
        if has_files || outcome.answer.as_ref().is_some_and(|answer| encode(answer).len() > SMALL_RESULT_BYTES) {
            return Box::pin(self.conversation.deliver(lease.ticket, outputs, &outcome, &timing, &|_, _| {})).await;
        }
        let read = |sections: &Vec<Data>| sections.iter().map(|section| section.read(0..section.len())).collect();
        let small: Vec<Vec<Vec<u8>>> = outputs.iter().map(read).collect::<Result<_, _>>()?;
        let mut sessions = self.conversation.sessions.subscribe();
        loop {
            let worker = self.conversation.session().await.worker;
            sessions.mark_unchanged();
            self.conversation.report(Report::Finished(
                worker,
                lease.ticket,
                outcome.clone(),
                timing.clone(),
                small.clone(),
            ));
            let _ = tokio::time::timeout(FULL_COORDINATOR_PAUSE, sessions.changed()).await;
        }
    }

    /// The folder that holds a shipped file. It is fetched and unpacked once on this PC.
    async fn unpacked(&self, lease: &Lease, mount: &Mount) -> Result<Arc<CacheFile>> {
        let Origin::Input(place) = mount.origin else { bail!("a grid's task cannot be given the worker's own files") };
        let input = lease.inputs.get(place as usize).context("a shipped file is not among the task's inputs")?;
        let (pieces, owner) = (&input.pieces, if mount.is_environment { ANY_JOB } else { lease.ticket.job });
        let find = || block_in_place(|| self.cache.find_folder(owner, lease.ticket.job, pieces));
        if let Some(folder) = find() {
            return Ok(folder);
        }
        let _alone = if input.last_use { None } else { Some(self.unpacking.lock().await) };
        if let Some(folder) = find() {
            return Ok(folder);
        }
        let room = self.cache.reserve(lease.ticket.job, 2 * Piece::total_bytes(pieces)).await?;
        let copies = self.fetch(lease, pieces, &room).await?;
        let tar: Data = pieces.iter().map(|piece| copies[piece].file.data(copies[piece].range.clone())).collect();
        let folder = self.cache.new_folder()?;
        block_in_place(|| unpack(tar.into_reader(), folder.path())).context("cannot unpack a shipped file")?;
        if !input.last_use {
            block_in_place(|| self.cache.keep_folder(owner, lease.ticket.job, pieces, folder.clone()));
        }
        Ok(folder)
    }
}
