//! Fetching inputs and delivering results, through any number of broken connections.

use super::{Conversation, Session};
use anyhow::Result;
use gleaner_core::{Data, Hash, Outcome, Piece, Ticket, Timing};
use gleaner_net::protocol::Request;
use gleaner_net::{Connection, Disconnected, Receiver, Refusal};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

const RETRY_PAUSE: Duration = Duration::from_millis(200);
pub const FULL_COORDINATOR_PAUSE: Duration = Duration::from_secs(2);

/// Where fetched pieces go.
pub trait Intake {
    type Stored;

    /// Reads the pieces in order, and hands over each as it is complete.
    fn receive(
        &self,
        pieces: &[Piece],
        source: &mut Receiver,
        take: impl FnMut(Piece, Self::Stored) + Send,
    ) -> impl Future<Output = Result<()>> + Send;
}

impl Conversation {
    /// Adds to `found` the wanted pieces that it lacks. Those that arrive before a connection breaks come only once.
    pub async fn fetch<T: Send>(
        &self,
        ticket: Ticket,
        wanted: &[Piece],
        mut found: HashMap<Piece, T>,
        intake: &impl Intake<Stored = T>,
    ) -> Result<HashMap<Piece, T>> {
        while let Err(error) = self.fetch_missing(ticket, wanted, &mut found, intake).await {
            pause_or_fail(error).await?;
        }
        Ok(found)
    }

    async fn fetch_missing<T: Send>(
        &self,
        ticket: Ticket,
        wanted: &[Piece],
        found: &mut HashMap<Piece, T>,
        intake: &impl Intake<Stored = T>,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        let pieces: Vec<Piece> =
            wanted.iter().filter(|piece| !found.contains_key(piece) && seen.insert(*piece)).copied().collect();
        if pieces.is_empty() {
            return Ok(());
        }
        let Session { connection, worker, .. } = self.session().await;
        let request = Request::FetchInputs { worker, ticket, pieces: pieces.clone(), cached: Vec::new() };
        let mut stream = connection.start(&request).await?;
        stream.receiver.answer::<()>().await?;
        intake.receive(&pieces, &mut stream.receiver, |piece, stored| drop(found.insert(piece, stored))).await
    }

    /// Returns once the result is durable. `sent` is given each output's place and hashes.
    pub async fn deliver(
        &self,
        ticket: Ticket,
        outputs: &[Vec<Data>],
        outcome: &Outcome,
        timing: &Timing,
        sent: &(impl Fn(usize, &[Hash]) + Sync),
    ) -> Result<()> {
        let section_bytes: Vec<Vec<u64>> =
            outputs.iter().map(|sections| sections.iter().map(Data::len).collect()).collect();
        loop {
            let Session { connection, worker, .. } = self.session().await;
            let request = Request::Deliver {
                worker,
                ticket,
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
async fn pause_or_fail(error: anyhow::Error) -> Result<()> {
    let pause = match error.downcast_ref() {
        Some(Refusal::Unable(_)) => FULL_COORDINATOR_PAUSE,
        _ if error.is::<Disconnected>() => RETRY_PAUSE,
        _ => return Err(error),
    };
    tokio::time::sleep(pause).await;
    Ok(())
}
