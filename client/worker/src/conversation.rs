//! What passes between a coordinator and whoever takes its leases: a PC's worker, or a relay.

mod attempts;
mod blocks;
mod session;

use crate::holdings::Holdings;
pub use blocks::Intake;
pub(crate) use blocks::{FULL_COORDINATOR_PAUSE, send_blocks};
use gleaner_core::WorkerId;
use gleaner_net::Connection;
use gleaner_net::protocol::{Report, Request};
use parking_lot::Mutex;
pub use session::Taker;
use std::time::Duration;
use tokio::sync::{mpsc, watch};

/// How long a stopping worker waits for the coordinator to hear that it is leaving.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

/// It outlives any one connection.
pub struct Conversation {
    pub(crate) holdings: Mutex<Holdings>,
    pub(crate) sessions: watch::Sender<Option<Session>>,
    /// Known from the first welcome on.
    worker: Mutex<Option<WorkerId>>,
    /// Bounded in effect by the leases held.
    reports: mpsc::UnboundedSender<Report>,
    outbox: tokio::sync::Mutex<mpsc::UnboundedReceiver<Report>>,
}

#[derive(Clone)]
pub struct Session {
    pub connection: Connection,
    pub worker: WorkerId,
    pub heartbeat: Duration,
}

impl Default for Conversation {
    fn default() -> Self {
        let ((reports, outbox), (holdings, sessions, worker)) = (mpsc::unbounded_channel(), Default::default());
        Self { holdings, sessions, worker, reports, outbox: outbox.into() }
    }
}

impl Conversation {
    /// Waits for one.
    pub async fn session(&self) -> Session {
        let mut sessions = self.sessions.subscribe();
        let session = sessions.wait_for(Option::is_some).await.expect("this holds the sender");
        session.clone().expect("just waited for")
    }

    pub fn end_session(&self) -> Option<Session> {
        self.sessions.send_replace(None)
    }

    /// It goes with this session, or else with the next.
    pub fn report(&self, report: Report) {
        self.reports.send(report).expect("this holds the receiver");
    }

    /// Between sessions only.
    pub fn discard_reports(&self) {
        if let Ok(mut outbox) = self.outbox.try_lock() {
            while outbox.try_recv().is_ok() {}
        }
    }

    /// Gives the leases back, so that none of them counts as failed or has to expire.
    pub async fn say_farewell(&self, connection: &Connection) {
        let Some(worker) = *self.worker.lock() else { return };
        let _ = tokio::time::timeout(FAREWELL_TIMEOUT, connection.ask::<()>(&Request::Leave(worker))).await;
    }

    /// The next session will be like the first.
    pub(crate) fn forget(&self) {
        self.holdings.lock().titles.clear();
        *self.worker.lock() = None;
        self.discard_reports();
    }
}
