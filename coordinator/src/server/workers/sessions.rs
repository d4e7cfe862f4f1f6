//! The workers that are connected now, and the way to each.

use crate::server::door::line::Line;
use gleaner_core::{JobId, WorkerId};
use gleaner_net::protocol::{JobTitle, Order, Withheld};
use std::collections::{HashMap, HashSet};
use tokio::sync::mpsc::Sender;
use tokio::sync::mpsc::error::TrySendError;

#[derive(Default)]
pub struct Sessions {
    sessions: HashMap<WorkerId, Session>,
    /// For each running job, the workers that may have cached its blocks.
    cachers: HashMap<JobId, HashSet<WorkerId>>,
    /// Whether any worker has made an offer since the history last looked.
    pub has_news: bool,
}

pub struct Session {
    pub orders: Sender<Order>,
    pub line: Line,
    pub withheld: Withheld,
    /// The running jobs whose titles it has been told.
    pub known_jobs: HashSet<JobId>,
}

impl Sessions {
    pub fn get(&self, worker: WorkerId) -> Option<&Session> {
        self.sessions.get(&worker)
    }

    /// A worker that comes back replaces its old session, which may not yet have timed out.
    pub fn open(&mut self, worker: WorkerId, session: Session) {
        self.has_news = true;
        self.sessions.insert(worker, session).inspect(|old| old.line.close());
    }

    /// Whether `orders` belongs to the worker's latest session.
    pub fn is_current(&self, worker: WorkerId, orders: &Sender<Order>) -> bool {
        self.get(worker).is_some_and(|session| session.orders.same_channel(orders))
    }

    pub fn close(&mut self, worker: WorkerId) {
        self.sessions.remove(&worker);
    }

    /// An order to an absent worker is dropped. Its next offer sets things straight.
    /// So one that does not read its orders is made absent.
    pub fn send(&self, worker: WorkerId, order: Order) {
        if let Some(session) = self.get(worker)
            && let Err(TrySendError::Full(_)) = session.orders.try_send(order)
        {
            session.line.close();
        }
    }

    pub fn explain(&mut self, worker: WorkerId, withheld: Withheld) {
        if let Some(session) = self.sessions.get_mut(&worker) {
            (session.withheld, self.has_news) = (withheld, true);
        }
    }

    pub fn introduce(&mut self, job: JobId, worker: WorkerId, title: impl FnOnce() -> JobTitle) {
        if self.sessions.get_mut(&worker).is_some_and(|session| session.known_jobs.insert(job)) {
            self.send(worker, Order::Introduce(job, title()));
        }
    }

    pub fn note_cacher(&mut self, job: JobId, worker: WorkerId) {
        self.cachers.entry(job).or_default().insert(worker);
    }

    pub fn erase_everywhere(&mut self, job: JobId) {
        for worker in self.cachers.remove(&job).into_iter().flatten() {
            self.sessions.get_mut(&worker).map(|session| session.known_jobs.remove(&job));
            self.send(worker, Order::Erase(job));
        }
    }
}
