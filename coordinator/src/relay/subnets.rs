//! A relay as a worker of its coordinator, which takes whole sub-nets and runs them on a grid of its own.

mod attempt;
mod inputs;
mod session;

use super::guests::Guests;
use crate::server::RelayGrid;
use anyhow::Result;
use gleaner_core::{CoreNumbers, Hash, JobId, Lease, Ticket, WorkerId};
use gleaner_net::Connection;
use gleaner_net::protocol::{JobTitle, Order, Report};
use inputs::Inputs;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

/// It outlives any one connection.
pub struct SubNets {
    grid: RelayGrid,
    inputs: Inputs,
    attempts: Mutex<HashMap<Ticket, JoinHandle<()>>>,
    titles: Mutex<HashMap<JobId, JobTitle>>,
    /// Each sub-net is shown as a core in its job's timeline.
    lanes: CoreNumbers,
    session: watch::Sender<Option<Session>>,
    /// Known from the first welcome on.
    worker: OnceLock<WorkerId>,
    /// Bounded in effect by the leases held.
    reports: mpsc::UnboundedSender<Report>,
    outbox: tokio::sync::Mutex<mpsc::UnboundedReceiver<Report>>,
}

#[derive(Clone)]
struct Session {
    connection: Connection,
    worker: WorkerId,
    heartbeat: Duration,
}

impl SubNets {
    /// Up to `kept_bytes` of inputs stay for later firings. The future ends only if `folder` cannot be written.
    pub fn start(folder: PathBuf, kept_bytes: u64) -> Result<(Arc<Self>, impl Future<Output = anyhow::Error>)> {
        let ((grid, fault), (reports, outbox)) = (RelayGrid::start(folder)?, mpsc::unbounded_channel());
        let (attempts, titles, lanes, session, worker) = Default::default();
        let (inputs, outbox) = (Inputs::new(kept_bytes), outbox.into());
        let sub_nets = Self { grid, inputs, attempts, titles, lanes, session, worker, reports, outbox };
        Ok((Arc::new(sub_nets), fault))
    }

    /// A PC works for the relay's grid for as long as it is a guest that the coordinator trusts.
    pub async fn borrow(&self, connection: &Connection, certificate: Hash, guests: &Guests) {
        let Some((name, departure)) = guests.approved(certificate) else { return };
        tokio::select! {
            () = self.grid.serve_pc(connection, certificate, &name) => {}
            () = departure => {}
        }
    }

    fn obey(self: &Arc<Self>, order: Order) {
        match order {
            Order::Run(worker, lease) => self.begin(worker, lease),
            Order::Stop(_, ticket) => drop(self.attempts.lock().remove(&ticket).inspect(JoinHandle::abort)),
            Order::Introduce(job, title) => drop(self.titles.lock().insert(job, title)),
            Order::Erase(job) => {
                self.titles.lock().remove(&job);
                self.inputs.erase(job);
            }
        }
    }

    fn begin(self: &Arc<Self>, worker: WorkerId, lease: Lease) {
        let (ticket, this, mut attempts) = (lease.ticket, self.clone(), self.attempts.lock());
        self.inputs.admit(ticket.job);
        let task = tokio::spawn(async move {
            let outcome = this.attempt(&lease).await;
            let mut attempts = this.attempts.lock();
            // It may have been stopped since it ended.
            if attempts.get(&ticket).is_some_and(|task| task.id() == tokio::task::id()) {
                attempts.remove(&ticket);
                if let Err(failure) = outcome {
                    let _ = this.reports.send(Report::Failed(worker, ticket, failure));
                }
            }
        });
        attempts.insert(ticket, task).inspect(JoinHandle::abort);
    }

    async fn session(&self) -> Session {
        let mut sessions = self.session.subscribe();
        let session = sessions.wait_for(Option::is_some).await.expect("this holds the sender");
        session.clone().expect("just waited for")
    }
}
