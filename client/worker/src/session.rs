//! The worker's conversation with its coordinator.

use crate::Worker;
use crate::attempt::Session;
use crate::service::release_freed_memory;
use anyhow::Result;
use gleaner_core::WorkerId;
use gleaner_net::protocol::{Offer, Order, Report, Request, Welcome};
use gleaner_net::{Connection, Receiver, Sender, Stream};
use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// How long a stopping worker waits for the coordinator to hear that it is leaving.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);
/// Reports that follow one another this closely travel together.
const REPORT_INTERVAL: Duration = Duration::from_millis(4);
const REPORTS_PER_MESSAGE_MAX: usize = 256;

impl Worker {
    /// Takes tasks until the connection breaks. They go on meanwhile.
    pub async fn serve(&self, connection: &Connection) -> Result<Infallible> {
        let (capacity, withheld) = self.capacity();
        let offer = Offer {
            capacity,
            withheld,
            has_restarted: !self.0.has_been_welcomed.load(Ordering::Relaxed),
            running: self.0.holdings.lock().attempts.keys().copied().collect(),
            cached: self.0.cache.jobs(),
        };
        let Stream { sender, receiver } = connection.start(&Request::Work(offer)).await?;
        sender.hurry();
        let outcome = self.converse(connection, sender, receiver).await;
        self.0.session.send_replace(None);
        outcome
    }

    /// Gives its tasks back, so that none of them counts as failed.
    pub async fn leave(self) {
        let attempts = std::mem::take(&mut self.0.holdings.lock().attempts);
        attempts.values().for_each(|held| held.task.abort());
        for held in attempts.into_values() {
            let _ = held.task.await;
        }
        if let Some(Session { connection, worker }) = self.0.session.send_replace(None) {
            let _ = tokio::time::timeout(FAREWELL_TIMEOUT, connection.ask::<()>(&Request::Leave(worker))).await;
            connection.close_and_wait().await;
        }
    }

    /// Leaves, and erases all that it has of its grid, so that it can serve another.
    pub async fn forget_grid(&self) {
        self.clone().leave().await;
        self.0.holdings.lock().titles.clear();
        self.0.runners.dismiss_idle();
        self.0.cache.erase_all();
        self.0.has_been_welcomed.store(false, Ordering::Relaxed);
        let mut outbox = self.0.outbox.lock().await;
        while outbox.try_recv().is_ok() {}
    }

    async fn converse(&self, connection: &Connection, sender: Sender, mut receiver: Receiver) -> Result<Infallible> {
        let Welcome { worker, heartbeat } = receiver.answer().await?;
        self.0.has_been_welcomed.store(true, Ordering::Relaxed);
        self.0.session.send_replace(Some(Session { connection: connection.clone(), worker }));
        let _connected = self.0.place.connected();
        // The allowance may have changed since the offer, and older changes may still be waiting to go.
        self.offer_again();
        let obey = async {
            loop {
                receiver.receive::<Vec<Order>>().await?.into_iter().for_each(|order| self.obey(order));
            }
        };
        tokio::select! {
            error = obey => error,
            error = self.send_reports(worker, sender) => error,
            error = self.beat(worker, heartbeat) => error,
        }
    }

    pub(crate) fn offer_again(&self) {
        let Some(worker) = self.0.session.borrow().as_ref().map(|session| session.worker) else { return };
        let _offering = self.0.offering.lock();
        let (capacity, withheld) = self.capacity();
        let _ = self.0.reports.send(Report::Changed(worker, capacity.into(), withheld));
    }

    async fn send_reports(&self, worker: WorkerId, mut sender: Sender) -> Result<Infallible> {
        let mut outbox = self.0.outbox.lock().await;
        loop {
            let mut batch = Vec::new();
            let is_full = outbox.recv_many(&mut batch, REPORTS_PER_MESSAGE_MAX).await == REPORTS_PER_MESSAGE_MAX;
            // A PC that turned out to be a copy has become another worker.
            batch.retain(|report| report.worker() == worker);
            sender.send(&batch).await?;
            if !is_full {
                tokio::time::sleep(REPORT_INTERVAL).await;
            }
        }
    }

    async fn beat(&self, worker: WorkerId, interval: Duration) -> Result<Infallible> {
        loop {
            tokio::time::sleep(interval).await;
            if self.0.cache.is_disk_full() != self.0.has_reported_full_disk.load(Ordering::Relaxed) {
                self.offer_again();
            }
            if self.0.holdings.lock().attempts.is_empty() {
                self.0.runners.dismiss_idle();
                self.0.cache.delete_spares();
                release_freed_memory();
            }
            self.0.reports.send(Report::Heartbeat { worker, disk_bytes: self.0.cache.usable_bytes() })?;
        }
    }
}
