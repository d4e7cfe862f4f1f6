//! The relay's side of the conversation with its coordinator about sub-nets.

use super::SubNets;
use crate::server::RelayOffer;
use anyhow::Result;
use gleaner_core::{Capacity, JobId, Lease, WorkerId, machine};
use gleaner_net::Connection;
use gleaner_net::protocol::{Report, Withheld};
use gleaner_worker::{Conversation, Taker};
use std::convert::Infallible;
use std::time::Duration;

/// Cores fall idle between any two tasks, and the coordinator need not hear of each time.
const OFFER_INTERVAL: Duration = Duration::from_millis(20);

/// Ends the session however its stream ends.
struct OpenSession<'a>(&'a Conversation);

impl SubNets {
    /// Takes sub-nets until the connection breaks. They go on meanwhile.
    pub async fn serve(&self, connection: &Connection) -> Result<Infallible> {
        let offer = (self.capacity(0), Withheld::default());
        let (session, stream) = self.conversation.open(connection, offer, self.inputs.jobs()).await?;
        let _open = OpenSession(&self.conversation);
        tokio::select! {
            error = self.conversation.converse(&session, stream, self) => error,
            never = self.keep_offering(session.worker) => Ok(never),
        }
    }

    /// Gives its sub-nets back, so that they need not wait for their leases to expire.
    pub async fn leave(&self, connection: &Connection) {
        self.conversation.stop_attempts().await;
        self.conversation.say_farewell(connection).await;
    }

    async fn keep_offering(&self, worker: WorkerId) -> Infallible {
        let mut last = RelayOffer::default();
        loop {
            let offer = self.grid.offer_other_than(&last).await;
            if offer.workers != last.workers {
                self.conversation.report(Report::Office(worker, offer.workers.clone()));
            }
            self.conversation.report(Report::Changed(worker, self.capacity(offer.room).into(), Withheld::default()));
            last = offer;
            tokio::time::sleep(OFFER_INTERVAL).await;
        }
    }

    fn capacity(&self, room: u16) -> Capacity {
        Capacity {
            cores: room,
            disk_bytes: self.grid.free_disk_bytes(),
            platform: machine::platform(),
            ..Capacity::default()
        }
    }
}

impl Taker for SubNets {
    fn take(&self, worker: WorkerId, lease: Lease) {
        let (ticket, share, this) = (lease.ticket, lease.share, self.clone());
        self.inputs.admit(ticket.job);
        self.conversation.begin(worker, ticket, share, Box::pin(async move { this.attempt(&lease).await }));
    }

    fn erase(&self, job: JobId) {
        self.inputs.erase(job);
    }

    fn beat(&self) -> u64 {
        self.grid.free_disk_bytes()
    }
}

impl Drop for OpenSession<'_> {
    fn drop(&mut self) {
        self.0.end_session();
        // The next session starts from a fresh offer, which an older one must not overwrite.
        self.0.discard_reports();
    }
}
