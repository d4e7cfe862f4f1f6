//! Carrying one stream of a guest. Only its first request is looked at, to see whether the cache can answer it.

use super::Relay;
use super::fetching::Fetch;
use super::guests::Guest;
use crate::server::WORKERS_MESSAGE_BYTES_MAX;
use anyhow::{Result, ensure};
use gleaner_core::decode;
use gleaner_net::protocol::Request;
use gleaner_net::relaying::{self, RELAYS_NESTED_MAX};
use gleaner_net::{Connection, Receiver, Stream, upkeep};

/// The way to the coordinator in one worker's name, through any relays between it and this one.
pub struct Errand<'a> {
    pub upstream: &'a Connection,
    /// The worker's number at its own relay is the last.
    guests: Vec<u64>,
}

impl Errand<'_> {
    pub async fn start(&self, encoded_request: Vec<u8>) -> Result<Stream> {
        let mut stream = self.upstream.open_stream().await?;
        for &guest in &self.guests {
            stream.sender.send(&Request::Relay(relaying::Request::Carry(guest))).await?;
        }
        stream.sender.send_body(encoded_request).await?;
        Ok(stream)
    }
}

impl Relay {
    pub(super) async fn carry(&self, guest: &Guest, mut stream: Stream) -> Result<()> {
        let mut errand = Errand { upstream: &guest.upstream, guests: vec![guest.number] };
        // A greeting, an enrolment or another version's request is passed on unread.
        let (body, request) = loop {
            let body = receive_body(guest, &mut stream.receiver).await?;
            match decode(&body) {
                Ok(Request::Relay(relaying::Request::Carry(inner))) => errand.guests.push(inner),
                request => break (body, request.ok()),
            }
            ensure!(errand.guests.len() <= RELAYS_NESTED_MAX, "relays are nested too deep");
        };
        let is_urgent = matches!(request, Some(Request::Work(_) | Request::Relay(_)));
        let abandoned = stream.sender.abandoned();
        let answer = async {
            if let Some(Request::FetchInputs { worker, ticket, pieces, cached }) = request {
                let fetch = Fetch { errand: &errand, worker, ticket, pieces, cached };
                // If the cache cannot serve, the guest hears the coordinator's own answer.
                if let Ok(copies) = self.blocks.gather(&fetch).await {
                    return fetch.answer(&mut stream.sender, &copies).await;
                }
            }
            splice(guest, stream, errand.start(body).await?, is_urgent).await
        };
        tokio::select! {
            outcome = answer => outcome,
            () = abandoned => Ok(()),
        }
    }
}

async fn receive_body(guest: &Guest, receiver: &mut Receiver) -> Result<Vec<u8>> {
    let length = receiver.length_at_most(WORKERS_MESSAGE_BYTES_MAX).await?;
    if length > upkeep::MESSAGE_BYTES_MAX {
        trust_in(guest).await?;
    }
    receiver.body(length).await
}

/// Ends with the coordinator's side, whose refusal may come after it has stopped reading.
async fn splice(guest: &Guest, below: Stream, above: Stream, is_urgent: bool) -> Result<()> {
    let (Stream { sender: mut down, receiver: mut from_below }, Stream { sender: mut up, receiver: mut from_above }) =
        (below, above);
    if is_urgent {
        [&up, &down].iter().for_each(|sender| sender.hurry());
    }
    let upwards = async move {
        // Bytes that the coordinator never reads would fill the window that all guests share.
        trust_in(guest).await?;
        up.pass_on(&mut from_below).await
    };
    let mut downwards = std::pin::pin!(down.pass_on(&mut from_above));
    tokio::select! {
        outcome = &mut downwards => outcome,
        _ = upwards => downwards.await,
    }
}

async fn trust_in(guest: &Guest) -> Result<()> {
    Ok(guest.is_trusted.subscribe().wait_for(|is_trusted| *is_trusted).await.map(drop)?)
}
