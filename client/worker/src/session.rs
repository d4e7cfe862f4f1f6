//! A worker's side of the conversation with its coordinator.

use crate::conversation::{Session, Taker};
use crate::service::release_freed_memory;
use crate::{Pace, Worker};
use anyhow::Result;
use gleaner_core::{Failure, JobId, Lease, WorkerId};
use gleaner_net::Connection;
use gleaner_net::protocol::Report;
use std::convert::Infallible;
use std::sync::atomic::Ordering;

impl Worker {
    /// Takes tasks until the connection breaks. They go on meanwhile.
    pub async fn serve(&self, connection: &Connection) -> Result<Infallible> {
        let conversation = &self.0.conversation;
        let converse = async {
            let (session, stream) = conversation.open(connection, self.capacity(), self.0.cache.jobs()).await?;
            let _connected = self.0.place.connected();
            // The allowance may have changed since the offer, and older changes may still be waiting to go.
            self.offer_again();
            conversation.converse(&session, stream, self).await
        };
        let outcome = converse.await;
        conversation.end_session();
        outcome
    }

    /// Gives its tasks back, so that none of them counts as failed.
    pub async fn leave(self) {
        let conversation = &self.0.conversation;
        conversation.stop_attempts().await;
        if let Some(Session { connection, .. }) = conversation.end_session() {
            conversation.say_farewell(&connection).await;
            connection.close_and_wait().await;
        }
    }

    /// Leaves, and erases all that it has of its grid, so that it can serve another.
    pub async fn forget_grid(&self) {
        self.clone().leave().await;
        self.0.runners.dismiss_idle();
        self.0.cache.erase_all();
        self.0.conversation.forget();
    }

    pub(crate) fn offer_again(&self) {
        let conversation = &self.0.conversation;
        let Some(worker) = conversation.sessions.borrow().as_ref().map(|session| session.worker) else { return };
        let _offering = self.0.offering.lock();
        let (capacity, withheld) = self.capacity();
        conversation.report(Report::Changed(worker, capacity.into(), withheld));
    }
}

impl Taker for Worker {
    fn take(&self, worker: WorkerId, lease: Lease) {
        let (ticket, share, workshop, allowance) = (lease.ticket, lease.share, self.0.clone(), self.0.allowance.lock());
        workshop.cache.admit(ticket.job);
        // The lease may have crossed a smaller offer on its way.
        if allowance.pace != Pace::Run || share.cores > allowance.cores || share.memory_bytes > allowance.memory_bytes {
            return workshop.conversation.report(Report::Failed(worker, ticket, Failure::Interrupted));
        }
        self.0.conversation.begin(worker, ticket, share, Box::pin(async move { workshop.attempt(&lease).await }));
        self.0.has_work.notify_one();
    }

    fn erase(&self, job: JobId) {
        // They hold copies of shipped files.
        self.0.runners.dismiss_idle();
        self.0.cache.erase(job);
    }

    fn beat(&self) -> u64 {
        if self.0.cache.is_disk_full() != self.0.has_reported_full_disk.load(Ordering::Relaxed) {
            self.offer_again();
        }
        if !self.0.conversation.holds_tasks() {
            self.0.runners.dismiss_idle();
            self.0.cache.delete_spares();
            release_freed_memory();
        }
        self.0.cache.usable_bytes()
    }
}
