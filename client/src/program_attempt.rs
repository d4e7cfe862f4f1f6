//! An attempt at a task that runs a program.

use crate::attempt::{FULL_COORDINATOR_PAUSE, Session, Workshop, send_blocks};
use crate::cache::{ANY_JOB, CacheFile};
use crate::runner::{Assignment, Message, ProgramRun, Ran, Spooled};
use crate::unpack;
use anyhow::{Context, Result, bail};
use gleaner_core::units::GIB;
use gleaner_core::{Data, Lease, Mount, Origin, Piece, Program, machine};
use gleaner_net::protocol::{Report, Request};
use gleaner_sandbox::Limits;
use std::sync::Arc;
use tokio::task::block_in_place;

const PRINTED_BYTES_MAX: u64 = GIB;
const PROCESSES_MAX: u32 = 256;

impl Workshop {
    pub async fn attempt_program(&self, lease: &Lease, program: &Arc<Program>) -> Result<()> {
        if let Some(fault) = &self.sandbox_fault {
            bail!("{fault}");
        }
        let mut folders = Vec::new();
        for mount in &program.mounts {
            folders.push(if mount.is_for(&machine::platform()) {
                Some(Box::pin(self.unpacked(lease, mount)).await?)
            } else {
                None
            });
        }
        let checkpoint = match lease.checkpoint {
            Some(piece) => {
                let room = self.cache.reserve(lease.ticket.job, piece.bytes).await?;
                Box::pin(self.fetch(lease, &[piece], &room)).await?.remove(&piece)
            }
            None => None,
        };

        let (mut seat, ticket) = (self.runners.seat(lease.share).await?, lease.ticket);
        let run = ProgramRun {
            program: program.clone(),
            name: format!("task-{}-{}", ticket.job, ticket.task.0.saturating_add(1)),
            mounted: folders.iter().map(|folder| Some(folder.as_ref()?.path().join(Mount::ROOT))).collect(),
            cores: lease.share.cores,
            gpus: seat.gpus.clone(),
            limits: Limits {
                time: None,
                memory_bytes: Some(lease.share.memory_bytes),
                disk_bytes: Some(
                    self.settings.cache_bytes / u64::from(self.settings.cores) * u64::from(lease.share.cores),
                ),
                output_bytes: Some(PRINTED_BYTES_MAX.min(self.settings.cache_bytes)),
                processes: Some(PROCESSES_MAX),
            },
            checkpoint: checkpoint.as_ref().map(|copy| copy.file.path().into()),
        };
        let mut message = seat.assign(&Assignment::Program(run)).await?;
        let ran = loop {
            let session = self.session.borrow().clone();
            match (message, session) {
                (Message::Ran(ran), _) => break ran,
                (Message::Printed(tails), Some(session)) => {
                    drop(self.reports.send(Report::Printed(session.worker, ticket, tails)))
                }
                (Message::Saved(path, bytes), session) => {
                    let file = self.cache.adopt(path);
                    if let Some(Session { connection, worker }) = session {
                        // If this fails, the task's next checkpoint serves as well.
                        let request = Request::Checkpoint { worker, ticket, bytes };
                        let _ = Box::pin(send_blocks(&connection, &request, &[vec![file.data(0..bytes)]], &|_, _| {}))
                            .await;
                    }
                }
                _ => {}
            }
            message = seat.next_message().await?;
        };
        drop((seat, folders, checkpoint));
        self.hand_in(lease, ran).await
    }

    /// A small result goes with the worker's reports. The coordinator then stops the attempt, so this never returns.
    async fn hand_in(&self, lease: &Lease, Ran { outcome, outputs }: Ran) -> Result<()> {
        let small = |section: &Spooled| if let Spooled::Small(bytes) = section { Some(bytes.clone()) } else { None };
        if let Some(small) =
            outputs.iter().map(|sections| sections.iter().map(small).collect()).collect::<Option<Vec<Vec<_>>>>()
        {
            let mut sessions = self.session.subscribe();
            loop {
                let worker = self.session().await.worker;
                sessions.mark_unchanged();
                self.reports.send(Report::Finished(worker, lease.ticket, outcome.clone(), small.clone()))?;
                let _ = tokio::time::timeout(FULL_COORDINATOR_PAUSE, sessions.changed()).await;
            }
        }
        let mut files = Vec::new();
        let mut load = |section: Spooled| match section {
            Spooled::Small(bytes) => Data::from(bytes),
            Spooled::Large(path, bytes) => files.push_mut(self.cache.adopt(path)).data(0..bytes),
        };
        let outputs: Vec<Vec<Data>> =
            outputs.into_iter().map(|sections| sections.into_iter().map(&mut load).collect()).collect();
        Box::pin(self.deliver(lease, &outputs, &outcome, &|_, _| {})).await
    }

    /// The folder that holds a shipped file. It is fetched and unpacked once on this PC.
    async fn unpacked(&self, lease: &Lease, mount: &Mount) -> Result<Arc<CacheFile>> {
        let Origin::Input(place) = mount.origin else { bail!("a grid's task cannot be given the worker's own files") };
        let input = lease.inputs.get(place as usize).context("a shipped file is not among the task's inputs")?;
        let (pieces, owner) = (&input.pieces, if mount.is_environment { ANY_JOB } else { lease.ticket.job });
        if let Some(folder) = self.cache.find_folder(owner, pieces) {
            return Ok(folder);
        }
        let _alone = if input.last_use { None } else { Some(self.unpacking.lock().await) };
        if let Some(folder) = self.cache.find_folder(owner, pieces) {
            return Ok(folder);
        }
        let room = self.cache.reserve(lease.ticket.job, 2 * Piece::total_bytes(pieces)).await?;
        let copies = self.fetch(lease, pieces, &room).await?;
        let tar: Data = pieces.iter().map(|piece| copies[piece].file.data(copies[piece].range.clone())).collect();
        let folder = self.cache.new_folder()?;
        block_in_place(|| unpack(tar.into_reader(), folder.path())).context("cannot unpack a shipped file")?;
        if !input.last_use {
            self.cache.keep_folder(owner, pieces, folder.clone());
        }
        Ok(folder)
    }
}
