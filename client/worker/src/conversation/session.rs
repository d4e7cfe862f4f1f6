//! The standing stream: an offer and a welcome, then orders down and reports up.

use super::{Conversation, Session};
use anyhow::Result;
use gleaner_core::{Capacity, JobId, Lease, WorkerId};
use gleaner_net::protocol::{Offer, Order, Report, Request, Welcome, Withheld};
use gleaner_net::{Connection, Sender, Stream};
use std::convert::Infallible;
use std::time::Duration;

/// Reports that follow one another this closely travel together.
const REPORT_INTERVAL: Duration = Duration::from_millis(4);
const REPORTS_PER_MESSAGE_MAX: usize = 256;

/// What differs between those who take leases.
pub trait Taker {
    /// It calls [`Conversation::begin`], or reports a failure.
    fn take(&self, worker: WorkerId, lease: Lease);
    fn erase(&self, job: JobId);
    /// Called before each heartbeat. Returns the disk space that a task could use.
    fn beat(&self) -> u64;
}

impl Conversation {
    /// Begins a session, which lasts until [`Self::end_session`] or the next.
    pub async fn open(
        &self,
        connection: &Connection,
        (capacity, withheld): (Capacity, Withheld),
        cached: Vec<JobId>,
    ) -> Result<(Session, Stream)> {
        let has_restarted = self.worker.lock().is_none();
        let running = self.holdings.lock().attempts.keys().copied().collect();
        let offer = Offer { capacity, withheld, has_restarted, running, cached };
        let mut stream = connection.start(&Request::Work(offer)).await?;
        stream.sender.hurry();
        let Welcome { worker, heartbeat } = stream.receiver.answer().await?;
        let session = Session { connection: connection.clone(), worker, heartbeat };
        *self.worker.lock() = Some(worker);
        self.sessions.send_replace(Some(session.clone()));
        Ok((session, stream))
    }

    /// Until the stream breaks.
    pub async fn converse(&self, session: &Session, stream: Stream, taker: &impl Taker) -> Result<Infallible> {
        let (Stream { sender, mut receiver }, worker) = (stream, session.worker);
        let obey = async {
            loop {
                receiver.receive::<Vec<Order>>().await?.into_iter().for_each(|order| self.obey(order, taker));
            }
        };
        let beat = async {
            loop {
                tokio::time::sleep(session.heartbeat).await;
                self.report(Report::Heartbeat { worker, disk_bytes: taker.beat() });
            }
        };
        tokio::select! {
            error = obey => error,
            error = self.send_reports(worker, sender) => error,
            never = beat => never,
        }
    }

    fn obey(&self, order: Order, taker: &impl Taker) {
        match order {
            Order::Run(worker, lease) => taker.take(worker, lease),
            Order::Stop(_, ticket) => {
                self.holdings.lock().attempts.remove(&ticket).inspect(|held| held.task.abort());
            }
            Order::Introduce(job, title) => drop(self.holdings.lock().titles.insert(job, title)),
            Order::Erase(job) => {
                self.holdings.lock().titles.remove(&job);
                taker.erase(job);
            }
        }
    }

    async fn send_reports(&self, worker: WorkerId, mut sender: Sender) -> Result<Infallible> {
        let mut outbox = self.outbox.lock().await;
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
}
