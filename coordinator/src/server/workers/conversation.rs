//! A worker's standing stream: orders go down it, and reports come up.

use super::claims::{ORDERS_MAX, receive_reports, tamed_offer};
use super::sessions::Session;
use crate::server::grid::{Grid, State};
use crate::server::printable::printable;
use crate::server::requests::attempts::{has_right_shape, tamed};
use crate::server::requests::call::Call;
use crate::server::storage::transfer::cannot_store;
use anyhow::Result;
use gleaner_core::{Failure, MemberId, Outcome, Ticket, WorkerId};
use gleaner_net::Stream;
use gleaner_net::protocol::{Offer, Order, Report, Role, SMALL_RESULT_BYTES, Tails, Welcome, Withheld};
use std::sync::Arc;
use tokio::sync::mpsc::{self, Sender};

const HEARTBEATS_PER_LEASE: u32 = 4;
const ORDERS_PER_MESSAGE_MAX: usize = 64;

/// Ends the session however its stream ends.
struct OpenSession {
    grid: Arc<Grid>,
    worker: WorkerId,
    is_relay: bool,
    orders: Sender<Order>,
}

impl Call {
    pub async fn work(&mut self, offer: Offer) -> Result<()> {
        let (worker, name) = (WorkerId::from(self.member.id), &self.member.name);
        let (offer, (orders, mut outbox)) = (tamed_offer(offer)?, mpsc::channel(ORDERS_MAX));
        let is_relay = self.member.role == Role::Relay;
        let open = OpenSession { grid: self.grid.clone(), worker, is_relay, orders: orders.clone() };
        let withheld = tamed_reason(offer.withheld);
        self.grid.update(|state| {
            state
                .sessions
                .open(worker, Session { orders, line: self.line.clone(), withheld, known_jobs: Default::default() });
            if self.member.is_coordinators_own() {
                state.scheduler.set_own_worker(worker);
            }
            if is_relay {
                state.scheduler.office_changed(worker, name, Vec::new());
            }
            state.scheduler.set_draining(worker, state.members.named(name).is_ok_and(|member| member.draining));
            state.scheduler.worker_connected(worker, offer.capacity.clone(), &offer.running, offer.has_restarted);
            for job in offer.cached {
                match state.scheduler.is_running(job) {
                    true => state.sessions.note_cacher(job, worker),
                    false => state.sessions.send(worker, Order::Erase(job)),
                }
            }
        });
        tracing::info!("{name} connected");

        let Stream { sender, receiver } = &mut self.stream;
        sender.hurry();
        sender.answer(&Welcome { worker, heartbeat: self.grid.lease / HEARTBEATS_PER_LEASE }).await?;
        let send_orders = async {
            let mut batch = Vec::new();
            while outbox.recv_many(&mut batch, ORDERS_PER_MESSAGE_MAX).await > 0 {
                sender.send(&std::mem::take(&mut batch)).await?;
            }
            Ok(())
        };
        let hear_reports = async {
            loop {
                let reports = receive_reports(receiver).await?;
                let is_routine =
                    |it: &Report| matches!(it, Report::Heartbeat { .. } | Report::Started(..) | Report::Printed(..));
                let are_routine = reports.iter().all(is_routine);
                let hear = |state: &mut State| reports.into_iter().all(|report| open.hear(state, name, report));
                let goes_on = if are_routine { self.grid.note(hear) } else { self.grid.update(hear) };
                if !goes_on {
                    return Ok(());
                }
            }
        };
        tokio::select! {
            outcome = send_orders => outcome,
            outcome = hear_reports => outcome,
        }
    }
}

impl OpenSession {
    /// Returns whether the session goes on. A connection speaks only for its own worker.
    fn hear(&self, state: &mut State, name: &str, report: Report) -> bool {
        let worker = report.worker();
        if worker != self.worker || !state.sessions.is_current(worker, &self.orders) {
            return false;
        }
        match report {
            Report::Heartbeat { disk_bytes, .. } => state.scheduler.heartbeat(worker, disk_bytes),
            Report::Changed(_, capacity, withheld) => {
                // A relay's streams go by its guests.
                let session = state.sessions.get(worker).filter(|_| !state.relays.contains_key(&MemberId(worker.0)));
                session.inspect(|session| session.line.allow_streams_for(capacity.cores));
                state.scheduler.capacity_changed(worker, *capacity);
                state.sessions.explain(worker, tamed_reason(withheld));
            }
            Report::Office(_, kinds) if self.is_relay => state.scheduler.office_changed(worker, name, kinds),
            Report::Office(..) => return false,
            Report::Started(_, ticket, timing) => state.scheduler.attempt_started(worker, ticket, timing),
            Report::Finished(_, ticket, outcome, timing, outputs) => {
                state.scheduler.attempt_computed(worker, ticket, timing);
                return self.take_small_result(state, ticket, outcome, &outputs);
            }
            Report::Printed(_, ticket, tails) => {
                if state.scheduler.holds_lease(worker, ticket)
                    && tails.stdout.len().max(tails.stderr.len()) <= Tails::BYTES_MAX
                {
                    state.printed.insert((worker, ticket), tails);
                }
            }
            Report::Failed(_, ticket, Failure::Error(cause)) => {
                state.scheduler.attempt_failed(
                    worker,
                    ticket,
                    Failure::Error(format!("{} (on {name})", printable(&cause))),
                );
            }
            Report::Failed(_, ticket, _) => state.scheduler.attempt_failed(worker, ticket, Failure::Interrupted),
        }
        true
    }

    /// If the disk is full, nothing is confirmed, and so the worker sends it again.
    fn take_small_result(&self, state: &mut State, ticket: Ticket, outcome: Outcome, outputs: &[Vec<Vec<u8>>]) -> bool {
        if let Some((lease, check)) = state.scheduler.lease_of(self.worker, ticket) {
            let bytes: usize = outputs.iter().flatten().map(Vec::len).sum();
            if bytes > SMALL_RESULT_BYTES || check.is_some() || !has_right_shape(&lease, outputs) {
                return false;
            }
            let blocks = outputs
                .iter()
                .map(|sections| state.catalog.add_small(&self.grid.files, sections))
                .collect::<Result<_, _>>();
            state.storage_fault = blocks.as_ref().err().map(cannot_store);
            let Ok(blocks) = blocks else { return true };
            state.scheduler.count_traffic(ticket.job, 0, bytes as u64);
            state.scheduler.attempt_finished(self.worker, ticket, blocks, tamed(&lease, outcome));
        }
        state.unconfirmed.push((self.worker, ticket));
        true
    }
}

fn tamed_reason(withheld: Withheld) -> Withheld {
    Withheld { reason: withheld.reason.as_deref().map(printable), ..withheld }
}

impl Drop for OpenSession {
    fn drop(&mut self) {
        self.grid.update(|state| {
            if state.sessions.is_current(self.worker, &self.orders) {
                if state.sessions.get(self.worker).is_some_and(|session| session.line.has_lost_a_relay()) {
                    state.scheduler.worker_cut_off(self.worker);
                }
                state.sessions.close(self.worker);
                state.scheduler.worker_disconnected(self.worker);
            }
        });
    }
}
