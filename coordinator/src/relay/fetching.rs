//! Fetching each piece once, however many guests want it. The coordinator confirms every guest's lease first.

use super::carrying::Errand;
use anyhow::Result;
use gleaner_core::{JobId, Piece, Ticket, WorkerId, encode};
use gleaner_net::protocol::Request;
use gleaner_net::{Connection, Sender, relaying};
use gleaner_worker::{Cache, Copy, Intake};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::block_in_place;

const ERASING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Blocks {
    cache: Cache,
    /// The pieces that some request is checking or fetching just now.
    arriving: Mutex<HashMap<(JobId, Piece), Arrival>>,
}

type Arrival = watch::Receiver<Option<Copy>>;

/// A guest's [`Request::FetchInputs`].
pub struct Fetch<'a> {
    pub errand: &'a Errand<'a>,
    pub worker: WorkerId,
    pub ticket: Ticket,
    pub pieces: Vec<Piece>,
    pub cached: Vec<Piece>,
}

/// The pieces that one request has undertaken to get. If it is dropped first, whoever waits for them takes over.
struct Undertaking<'a> {
    blocks: &'a Blocks,
    job: JobId,
    pieces: HashMap<Piece, watch::Sender<Option<Copy>>>,
}

impl Blocks {
    pub fn open(folder: PathBuf, quota_bytes: u64) -> Result<Self> {
        Ok(Self { cache: Cache::open(folder, quota_bytes)?, arriving: Mutex::default() })
    }

    pub async fn gather(&self, fetch: &Fetch<'_>) -> Result<HashMap<Piece, Copy>> {
        let (job, mut copies, mut is_confirmed) = (fetch.ticket.job, HashMap::new(), false);
        loop {
            let lacking: Vec<Piece> =
                fetch.pieces.iter().filter(|piece| !copies.contains_key(*piece)).copied().collect();
            if lacking.is_empty() && is_confirmed {
                return Ok(copies);
            }
            let (mut own, arrivals) = self.undertake(job, &lacking);
            // A piece is given up only once it is kept, so nobody fetches it in between.
            let mut missing = Vec::new();
            for piece in own.pieces.keys().copied().collect::<Vec<_>>() {
                match block_in_place(|| self.cache.find(job, &piece)) {
                    Some(copy) => own.fulfil(piece, copy),
                    None => missing.push(piece),
                }
            }
            if !is_confirmed || !missing.is_empty() {
                self.download(fetch, missing, own).await?;
                is_confirmed = true;
            }
            for (piece, mut arrival) in arrivals {
                if let Ok(copy) = arrival.wait_for(Option::is_some).await {
                    copies.extend(copy.clone().map(|copy| (piece, copy)));
                }
            }
        }
    }

    pub async fn erase_ended_jobs(&self, upstream: &Connection) -> Result<Infallible> {
        loop {
            let jobs = self.cache.jobs();
            if !jobs.is_empty() {
                let ended: Vec<JobId> = upstream.ask(&Request::Relay(relaying::Request::Ended(jobs))).await?;
                block_in_place(|| ended.into_iter().for_each(|job| self.cache.erase(job)));
            }
            self.cache.delete_spares();
            tokio::time::sleep(ERASING_INTERVAL).await;
        }
    }

    pub fn erase_all(&self) {
        gleaner_worker::remove_all(&self.cache.folder);
    }

    fn undertake(&self, job: JobId, pieces: &[Piece]) -> (Undertaking<'_>, Vec<(Piece, Arrival)>) {
        let (mut own, mut arriving) = (HashMap::new(), self.arriving.lock());
        let arrivals = pieces.iter().map(|&piece| match arriving.entry((job, piece)) {
            Entry::Occupied(arrival) => (piece, arrival.get().clone()),
            Entry::Vacant(place) => {
                let (sender, arrival) = watch::channel(None);
                own.insert(piece, sender);
                (piece, place.insert(arrival).clone())
            }
        });
        let arrivals = arrivals.collect();
        (Undertaking { blocks: self, job, pieces: own }, arrivals)
    }

    async fn download(&self, fetch: &Fetch<'_>, mut missing: Vec<Piece>, mut own: Undertaking<'_>) -> Result<()> {
        let Fetch { errand, worker, ticket, .. } = *fetch;
        // The coordinator then reads each block forwards.
        missing.sort_by_key(|piece| (piece.block, piece.section));
        let others = fetch.pieces.iter().filter(|piece| !own.pieces.contains_key(piece));
        let cached = others.chain(&fetch.cached).copied().collect();
        let bytes = Piece::total_bytes(&missing);
        let room = if missing.is_empty() { None } else { Some(self.cache.reserve(ticket.job, bytes).await?) };
        let request = Request::FetchInputs { worker, ticket, pieces: missing.clone(), cached };
        let mut stream = errand.start(encode(&request)).await?;
        stream.receiver.answer::<()>().await?;
        let Some(room) = room else { return Ok(()) };
        self.cache.admit(ticket.job);
        let keep = |piece, copy: Copy| {
            room.keep(piece, copy.clone());
            own.fulfil(piece, copy);
        };
        room.receive(&missing, &mut stream.receiver, keep).await
    }
}

impl Fetch<'_> {
    pub async fn answer(&self, sender: &mut Sender, copies: &HashMap<Piece, Copy>) -> Result<()> {
        sender.answer(&()).await?;
        for Copy { file, range, hash } in self.pieces.iter().map(|piece| &copies[piece]) {
            sender.send_section(&file.data(range.clone()), Some(*hash)).await?;
        }
        Ok(())
    }
}

impl Undertaking<'_> {
    fn fulfil(&mut self, piece: Piece, copy: Copy) {
        self.blocks.arriving.lock().remove(&(self.job, piece));
        self.pieces.remove(&piece).map(|waiting| waiting.send_replace(Some(copy)));
    }
}

impl Drop for Undertaking<'_> {
    fn drop(&mut self) {
        let mut arriving = self.blocks.arriving.lock();
        self.pieces.keys().for_each(|piece| drop(arriving.remove(&(self.job, *piece))));
    }
}
