//! The relay's conversation with its coordinator about sub-nets.

use super::{Session, SubNets};
use crate::server::RelayOffer;
use anyhow::Result;
use gleaner_core::{Capacity, WorkerId, machine};
use gleaner_net::protocol::{Offer, Order, Report, Request, Welcome, Withheld};
use gleaner_net::{Connection, Sender, Stream};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

/// Cores fall idle between any two tasks, and the coordinator need not hear of each time.
const OFFER_INTERVAL: Duration = Duration::from_millis(20);
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);
const REPORTS_PER_MESSAGE_MAX: usize = 256;

/// Ends the session however its conversation ends.
struct OpenSession<'a>(&'a SubNets);

impl SubNets {
    /// Takes sub-nets until the connection breaks. They go on meanwhile.
    pub async fn serve(self: &Arc<Self>, connection: &Connection) -> Result<Infallible> {
        let offer = Offer {
            capacity: self.capacity(0),
            withheld: Withheld::default(),
            has_restarted: self.worker.get().is_none(),
            running: self.attempts.lock().keys().copied().collect(),
            cached: self.inputs.jobs(),
        };
        let Stream { sender, mut receiver } = connection.start(&Request::Work(offer)).await?;
        sender.hurry();
        let Welcome { worker, heartbeat } = receiver.answer().await?;
        self.worker.get_or_init(|| worker);
        self.session.send_replace(Some(Session { connection: connection.clone(), worker, heartbeat }));
        let _open = OpenSession(self);
        let obey = async {
            loop {
                receiver.receive::<Vec<Order>>().await?.into_iter().for_each(|order| self.obey(order));
            }
        };
        let beat = async {
            loop {
                tokio::time::sleep(heartbeat).await;
                self.reports.send(Report::Heartbeat { worker, disk_bytes: self.grid.free_disk_bytes() })?;
            }
        };
        tokio::select! {
            error = obey => error,
            error = beat => error,
            error = self.keep_offering(worker) => error,
            error = self.send_reports(sender) => error,
        }
    }

    /// Gives its sub-nets back, so that they need not wait for their leases to expire.
    pub async fn leave(&self, connection: &Connection) {
        self.attempts.lock().drain().for_each(|(_, task)| task.abort());
        if let Some(&worker) = self.worker.get() {
            let _ = tokio::time::timeout(FAREWELL_TIMEOUT, connection.ask::<()>(&Request::Leave(worker))).await;
        }
    }

    async fn keep_offering(&self, worker: WorkerId) -> Result<Infallible> {
        let mut last = RelayOffer::default();
        loop {
            let offer = self.grid.offer_other_than(&last).await;
            if offer.workers != last.workers {
                self.reports.send(Report::Office(worker, offer.workers.clone()))?;
            }
            self.reports.send(Report::Changed(worker, self.capacity(offer.room).into(), Withheld::default()))?;
            last = offer;
            tokio::time::sleep(OFFER_INTERVAL).await;
        }
    }

    async fn send_reports(&self, mut sender: Sender) -> Result<Infallible> {
        let mut outbox = self.outbox.lock().await;
        loop {
            let mut batch = Vec::new();
            outbox.recv_many(&mut batch, REPORTS_PER_MESSAGE_MAX).await;
            sender.send(&batch).await?;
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

impl Drop for OpenSession<'_> {
    fn drop(&mut self) {
        self.0.session.send_replace(None);
        // The next session starts from a fresh offer, which an older one must not overwrite.
        if let Ok(mut outbox) = self.0.outbox.try_lock() {
            while outbox.try_recv().is_ok() {}
        }
    }
}
