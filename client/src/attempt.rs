//! One attempt at one task: fetch, run, deliver.

use crate::cache::{Cache, CacheFile, Copy, Room};
use crate::runner::{Assignment, Runners};
use anyhow::{Context, Result};
use gleaner_core::{Block, BlockId, Failure, Lease, OutputUse, Piece, WorkerId};
use gleaner_net::protocol::Request;
use gleaner_net::{Connection, Disconnected, Refusal};
use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::block_in_place;

const RETRY_PAUSE: Duration = Duration::from_millis(200);
const FULL_COORDINATOR_PAUSE: Duration = Duration::from_secs(2);

/// What all of a worker's attempts share.
pub struct Workshop {
    pub cache: Cache,
    pub runners: Runners,
    pub session: watch::Sender<Option<Session>>,
}

#[derive(Clone)]
pub struct Session {
    pub connection: Connection,
    pub worker: WorkerId,
}

impl Workshop {
    pub async fn attempt(&self, lease: &Lease) -> Result<(), Failure> {
        self.try_attempt(lease).await.map_err(|error| {
            tracing::warn!("task {} of job {}: {error:#}", lease.ticket.task, lease.ticket.job);
            Failure::Error(format!("{error:#}"))
        })
    }

    async fn try_attempt(&self, lease: &Lease) -> Result<()> {
        // Each output of a built-in task is about as large as the input in its place.
        let input_bytes: Vec<u64> =
            lease.inputs.iter().map(|input| input.pieces.iter().map(|piece| piece.bytes).sum()).collect();
        let room = self.cache.reserve(lease.ticket.job, 2 * input_bytes.iter().sum::<u64>()).await?;
        let mut copies =
            block_in_place(|| lease.pieces().filter_map(|piece| Some((*piece, room.find(piece)?))).collect());
        while let Err(error) = self.fetch(&self.session().await, lease, &room, &mut copies).await {
            pause_or_fail(error).await?;
        }

        let outputs = input_bytes.iter().map(|&bytes| room.new_file(bytes)).collect::<Result<Vec<_>>>()?;
        let located = |pieces: &[Piece]| pieces.iter().map(|piece| copies[piece].location()).collect();
        let assignment = Assignment {
            procedure: lease.procedure.clone(),
            inputs: lease.inputs.iter().map(|input| located(&input.pieces)).collect(),
            outputs: outputs.iter().map(|file| file.path().into()).collect(),
        };
        let section_bytes = self.runners.run(&assignment).await?;
        for input in &lease.inputs {
            for (piece, copy) in input.pieces.iter().filter_map(|piece| copies.remove_entry(piece)) {
                if input.last_use { room.discard(&piece) } else { room.keep(piece, copy) }
            }
        }

        while let Err(error) = self.deliver(&self.session().await, lease, &room, &outputs, &section_bytes).await {
            pause_or_fail(error).await?;
        }
        Ok(())
    }

    /// Adds the missing pieces. Those that arrive before a connection breaks are not fetched again.
    async fn fetch(
        &self,
        session: &Session,
        lease: &Lease,
        room: &Room<'_>,
        copies: &mut HashMap<Piece, Copy>,
    ) -> Result<()> {
        let pieces: Vec<Piece> = lease.pieces().filter(|piece| !copies.contains_key(piece)).copied().collect();
        if pieces.is_empty() {
            return Ok(());
        }
        let file = room.new_file(pieces.iter().map(|piece| piece.bytes).sum())?;
        let mut writer = File::options().write(true).open(file.path())?;
        let request = Request::FetchInputs { worker: session.worker, ticket: lease.ticket, pieces: pieces.clone() };
        let mut stream = session.connection.start(&request).await?;
        stream.receiver.answer::<()>().await?;
        let mut offset = 0;
        for piece in pieces {
            let received = stream.receiver.receive_section(piece.bytes, &mut writer).await;
            let received = session.connection.report_any_damage(piece.block, received).await;
            let hash = received.with_context(|| format!("cannot fetch into {}", file.path().display()))?;
            copies.insert(piece, Copy { file: file.clone(), range: offset..offset + piece.bytes, hash });
            offset += piece.bytes;
        }
        Ok(())
    }

    async fn deliver(
        &self,
        session: &Session,
        lease: &Lease,
        room: &Room<'_>,
        outputs: &[Arc<CacheFile>],
        section_bytes: &[Vec<u64>],
    ) -> Result<()> {
        let request =
            Request::Deliver { worker: session.worker, ticket: lease.ticket, section_bytes: section_bytes.into() };
        let mut stream = session.connection.start(&request).await?;
        stream.receiver.answer::<()>().await?;
        let send = async {
            for ((file, section_bytes), usage) in outputs.iter().zip(section_bytes).zip(&lease.outputs) {
                let (mut copies, mut offset) = (Vec::new(), 0);
                for bytes in section_bytes {
                    let range = offset..offset + bytes;
                    offset = range.end;
                    let hash = stream.sender.send_section(&file.data(range.clone()), None).await?;
                    copies.push(Copy { file: file.clone(), range, hash });
                }
                // Kept before the answer comes, because the next task on this block may come first.
                if *usage == OutputUse::Intermediate {
                    let id = BlockId::of_sections(&copies.iter().map(|copy| copy.hash).collect::<Vec<_>>());
                    let block = Block { id, section_bytes: section_bytes[..].into() };
                    block.pieces().zip(copies).for_each(|(piece, copy)| room.keep(piece, copy));
                }
            }
            Ok(())
        };
        let sent = send.await;
        stream.answer_after(sent).await
    }

    async fn session(&self) -> Session {
        let mut sessions = self.session.subscribe();
        let session = sessions.wait_for(Option::is_some).await.expect("the workshop holds the sender");
        session.clone().expect("just waited for")
    }
}

/// Work in hand is worth keeping through anything that will pass.
async fn pause_or_fail(error: anyhow::Error) -> Result<()> {
    let pause = match error.downcast_ref() {
        Some(Refusal::Unable(_)) => FULL_COORDINATOR_PAUSE,
        _ if error.is::<Disconnected>() => RETRY_PAUSE,
        _ => return Err(error),
    };
    tokio::time::sleep(pause).await;
    Ok(())
}
