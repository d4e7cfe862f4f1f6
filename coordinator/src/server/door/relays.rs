//! The guests of each relay. A guest is served as if it had a connection of its own.

use super::line::Line;
use crate::server::members::Member;
use anyhow::{Context, Result, ensure};
use gleaner_core::Hash;
use gleaner_net::relaying::{GUESTS_MAX, Terms};
use gleaner_net::{Disconnected, STREAMS_USUAL, Stream};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use tokio::sync::{mpsc, watch};

/// Of the relay's connection: for a guest's admission, check-in and session, and some to spare.
const STREAMS_PER_GUEST: u32 = 6;
const RELAYS_STREAMS_MAX: u64 = 1 << 20;
/// Those that have been carried and not yet looked at.
const STREAMS_WAITING_MAX: usize = 4096;

/// One connection of a relay.
pub struct Relay {
    pub name: String,
    pub line: Line,
    /// The hash of the certificate that it shows to guests.
    pub licence: Hash,
    guests: Mutex<Guests>,
}

#[derive(Default)]
struct Guests {
    /// Boxed, since a channel keeps room for many.
    inboxes: HashMap<u64, mpsc::Sender<Box<Stream>>>,
    admitted: u64,
    streams: u64,
}

pub struct Guest {
    pub number: u64,
    pub address: IpAddr,
    pub certificate: Option<Hash>,
    relay: Arc<Relay>,
    inbox: tokio::sync::Mutex<mpsc::Receiver<Box<Stream>>>,
    /// `None` once it is closed.
    terms: watch::Sender<Option<Terms>>,
}

impl Relay {
    pub fn new(member: &Member, line: Line, licence: Hash) -> Arc<Self> {
        Arc::new(Self { name: member.name.clone(), line, licence, guests: Mutex::default() })
    }

    pub fn guests(&self) -> usize {
        self.guests.lock().inboxes.len()
    }

    pub fn admit(self: &Arc<Self>, address: IpAddr, certificate: Option<Hash>) -> Result<Arc<Guest>> {
        let ((sender, inbox), mut guests) = (mpsc::channel(STREAMS_WAITING_MAX), self.guests.lock());
        ensure!(guests.inboxes.len() < GUESTS_MAX, "{} has {GUESTS_MAX} guests, which is the limit", self.name);
        guests.admitted += 1;
        let (number, terms) = (guests.admitted, Some(Terms { is_trusted: false, streams: STREAMS_USUAL }));
        guests.inboxes.insert(number, sender);
        drop(guests);
        self.reallot_streams(None, terms);
        let (relay, inbox, terms) = (self.clone(), inbox.into(), watch::Sender::new(terms));
        Ok(Arc::new(Guest { number, address, certificate, relay, inbox, terms }))
    }

    /// If the guest has gone, the stream ends as it would with a closed connection.
    pub fn carry(&self, guest: u64, stream: Stream) {
        self.guests.lock().inboxes.get(&guest).map(|inbox| inbox.try_send(stream.into()));
    }

    fn reallot_streams(&self, before: Option<Terms>, after: Option<Terms>) {
        let need =
            |terms: Option<Terms>| terms.map_or(0, |it| u64::from(it.streams - STREAMS_USUAL + STREAMS_PER_GUEST));
        let mut guests = self.guests.lock();
        guests.streams = guests.streams + need(after) - need(before);
        self.line.allow_streams(STREAMS_USUAL + guests.streams.min(RELAYS_STREAMS_MAX) as u32);
    }
}

impl Guest {
    pub fn relay(&self) -> (&str, &Line) {
        (&self.relay.name, &self.relay.line)
    }

    pub fn terms(&self) -> watch::Receiver<Option<Terms>> {
        self.terms.subscribe()
    }

    pub async fn next_stream(&self) -> Result<Stream> {
        let stream = self.inbox.lock().await.recv().await;
        stream.map(|stream| *stream).context(Disconnected("the guest has left its relay".into()))
    }

    pub fn trust(&self) {
        self.revise(|terms| Some(Terms { is_trusted: true, ..terms }));
    }

    pub fn allow_streams(&self, streams: u32) {
        self.revise(|terms| Some(Terms { streams, ..terms }));
    }

    pub fn close(&self) {
        self.relay.guests.lock().inboxes.remove(&self.number);
        self.revise(|_| None);
    }

    pub async fn closed(&self) {
        let _ = self.terms().wait_for(Option::is_none).await;
    }

    fn revise(&self, change: impl FnOnce(Terms) -> Option<Terms>) {
        self.terms.send_if_modified(|terms| {
            let before = std::mem::replace(terms, terms.and_then(change));
            self.relay.reallot_streams(before, *terms);
            before != *terms
        });
    }
}
