//! The worker's conversation with its coordinator, which outlives any one connection.

use crate::attempt::{Session, Workshop};
use crate::cache::Cache;
use crate::runner::Runners;
use anyhow::Result;
use gleaner_core::units::GIB;
use gleaner_core::{Capacity, Failure, Ticket, WorkerId, machine};
use gleaner_net::protocol::{Offer, Order, Report, Request, Welcome};
use gleaner_net::{Connection, Credentials, Disconnected, Stream};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

/// How long a stopping worker waits for the coordinator to hear that it is leaving.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Settings {
    pub cache_folder: PathBuf,
    pub cores: u16,
    pub memory_bytes: u64,
    pub cache_bytes: u64,
    /// While there is one, the worker stays connected but takes no tasks.
    pub idle_reason: Option<String>,
}

impl Settings {
    pub fn new(cache_folder: PathBuf, cores: u16) -> Self {
        Self {
            cache_folder,
            cores,
            memory_bytes: machine::memory_bytes() / 4,
            cache_bytes: 10 * GIB,
            idle_reason: None,
        }
    }
}

type Ending = (Ticket, Result<(), Failure>);

struct Worker {
    settings: Settings,
    workshop: Arc<Workshop>,
    attempts: JoinSet<Ending>,
    running: HashMap<Ticket, AbortHandle>,
}

/// Works until `stop` ends, or until the coordinator refuses this worker.
pub async fn work(credentials: Credentials, settings: Settings, stop: impl Future<Output = ()>) -> Result<()> {
    let cache = Cache::open(settings.cache_folder.clone(), settings.cache_bytes)?;
    let runners = Runners::new(settings.cores, settings.memory_bytes, settings.cache_folder.clone());
    let workshop = Arc::new(Workshop { cache, runners, session: watch::Sender::new(None) });
    let mut worker = Worker { settings, workshop, attempts: JoinSet::new(), running: HashMap::new() };
    let outcome = tokio::select! {
        error = worker.stay_connected(&credentials) => error,
        () = stop => Ok(()),
    };
    worker.attempts.shutdown().await;
    if let Some(Session { connection, worker }) = worker.workshop.session.send_replace(None) {
        let _ = tokio::time::timeout(FAREWELL_TIMEOUT, connection.ask::<()>(&Request::Leave(worker))).await;
        connection.close_and_wait().await;
    }
    outcome
}

impl Worker {
    async fn stay_connected(&mut self, credentials: &Credentials) -> Result<()> {
        loop {
            let connection = credentials.connect_eventually().await?;
            tracing::info!("connected to {} as {}", credentials.coordinator, credentials.name);
            let Err(error) = self.converse(&connection).await;
            self.workshop.session.send_replace(None);
            connection.close();
            if !error.is::<Disconnected>() {
                return Err(error);
            }
            tracing::warn!("lost the coordinator ({error}); trying again until it is back");
        }
    }

    async fn converse(&mut self, connection: &Connection) -> Result<std::convert::Infallible> {
        let Stream { mut sender, mut receiver } = connection.start(&Request::Work(self.offer())).await?;
        sender.hurry();
        let Welcome { worker: id, heartbeat } = receiver.answer().await?;
        self.workshop.session.send_replace(Some(Session { connection: connection.clone(), worker: id }));
        let mut heartbeats = tokio::time::interval(heartbeat);
        heartbeats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            // A message must not be dropped half read, so one read lasts through any number of reports.
            let mut next_orders = std::pin::pin!(receiver.receive::<Vec<Order>>());
            let orders = loop {
                let reports = tokio::select! {
                    orders = &mut next_orders => break orders?,
                    Some(ended) = self.attempts.join_next_with_id() => self.attempt_ended(id, ended.ok()),
                    _ = heartbeats.tick() => self.heartbeat(id),
                };
                if !reports.is_empty() {
                    sender.send(&reports).await?;
                }
            };
            orders.into_iter().for_each(|order| self.obey(order));
        }
    }

    fn offer(&self) -> Offer {
        let Settings { cores, ref idle_reason, .. } = self.settings;
        let cores = if idle_reason.is_some() { 0 } else { cores };
        Offer {
            capacity: Capacity { cores, prefetch: cores.min(2) },
            idle_reason: idle_reason.clone(),
            running: self.running.keys().copied().collect(),
            cached: self.workshop.cache.jobs(),
        }
    }

    fn obey(&mut self, order: Order) {
        let stopped = match order {
            Order::Run(_, lease) => {
                self.workshop.cache.admit(lease.ticket.job);
                let (ticket, workshop) = (lease.ticket, self.workshop.clone());
                self.running
                    .insert(ticket, self.attempts.spawn(async move { (ticket, workshop.attempt(&lease).await) }))
            }
            Order::Stop(_, ticket) => self.running.remove(&ticket),
            Order::Erase(job) => return self.workshop.cache.erase(job),
        };
        stopped.inspect(AbortHandle::abort);
    }

    fn attempt_ended(&mut self, id: WorkerId, ended: Option<(tokio::task::Id, Ending)>) -> Vec<Report> {
        // The task may have been stopped, and even leased again, since this attempt ended.
        let current =
            ended.filter(|(attempt, (ticket, _))| self.running.get(ticket).map(AbortHandle::id) == Some(*attempt));
        let Some((_, (ticket, outcome))) = current else { return Vec::new() };
        self.running.remove(&ticket);
        outcome.err().map(|failure| Report::Failed(id, ticket, failure)).into_iter().collect()
    }

    fn heartbeat(&mut self, id: WorkerId) -> Vec<Report> {
        if self.running.is_empty() {
            self.workshop.runners.dismiss_idle();
            self.workshop.cache.delete_spares();
        }
        vec![Report::Heartbeat(id)]
    }
}
