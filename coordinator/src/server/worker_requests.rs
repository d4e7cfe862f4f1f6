//! What workers ask of the coordinator.

use super::connections::{Call, printable};
use super::grid::{Grid, State};
use super::sessions::Session;
use super::store::receive_block;
use anyhow::{Context, Result, ensure};
use gleaner_core::{Encoded, Failure, Lease, Piece, Ticket, WorkerId};
use gleaner_kernels::{Checker, WrongOutput};
use gleaner_net::protocol::{Offer, Order, Report, Welcome};
use gleaner_net::{Stream, random_bytes};
use std::collections::HashSet;
use std::sync::Arc;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::block_in_place;

const HEARTBEATS_PER_LEASE: u32 = 4;
const ORDERS_PER_MESSAGE_MAX: usize = 16;

/// Ends the session however its stream ends.
struct OpenSession {
    grid: Arc<Grid>,
    worker: WorkerId,
    orders: UnboundedSender<Order>,
}

impl Call {
    pub async fn work(&mut self, offer: Offer) -> Result<()> {
        let (worker, name) = (WorkerId::from(self.member.id), &self.member.name);
        let (orders, mut outbox) = mpsc::unbounded_channel();
        let open = OpenSession { grid: self.grid.clone(), worker, orders: orders.clone() };
        let idle_reason = offer.idle_reason.as_deref().map(printable);
        self.grid.update(|state| {
            state.sessions.open(worker, Session { orders, connection: self.connection.clone(), idle_reason });
            state.scheduler.set_draining(worker, state.members.named(name).is_ok_and(|member| member.draining));
            state.scheduler.worker_connected(worker, offer.capacity, &offer.running);
            for job in offer.cached {
                match state.scheduler.is_running(job) {
                    true => state.sessions.note_cacher(job, worker),
                    false => state.sessions.send(worker, Order::Erase(job)),
                }
            }
        });
        tracing::info!("{name} connected with {} cores", offer.capacity.cores);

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
                let reports: Vec<Report> = receiver.receive().await?;
                if !self.grid.update(|state| reports.into_iter().all(|report| open.hear(state, name, report))) {
                    return Ok(());
                }
            }
        };
        tokio::select! {
            outcome = send_orders => outcome,
            outcome = hear_reports => outcome,
        }
    }

    pub async fn leave(&mut self, worker: WorkerId) -> Result<()> {
        ensure!(worker == self.member.id.into(), "a worker speaks only for itself");
        self.grid.update(|state| state.dismiss(worker));
        self.acknowledge(&()).await
    }

    pub async fn fetch_inputs(&mut self, worker: WorkerId, ticket: Ticket, pieces: Vec<Piece>) -> Result<()> {
        let (lease, _) = self.lease(worker, ticket)?;
        let allowed: HashSet<&Piece> = lease.pieces().collect();
        ensure!(pieces.iter().all(|piece| allowed.contains(piece)), "a worker may read only the inputs of its task");
        self.stream.sender.answer(&()).await?;
        let sent = self.grid.send_pieces(&mut self.stream.sender, &pieces).await;
        self.grid.update(|state| state.scheduler.count_traffic(ticket.job, self.stream.sender.payload_bytes, 0));
        sent
    }

    pub async fn deliver(&mut self, worker: WorkerId, ticket: Ticket, section_bytes: Vec<Vec<u64>>) -> Result<()> {
        let (lease, check) = self.lease(worker, ticket)?;
        match self.take_result(worker, &lease, check, &section_bytes).await {
            Ok(()) => self.acknowledge(&()).await,
            Err(error) => {
                self.grid
                    .update(|state| state.scheduler.count_traffic(ticket.job, 0, self.stream.receiver.payload_bytes));
                if error.is::<WrongOutput>() {
                    self.reject(worker, &lease, &error)?;
                }
                Err(error)
            }
        }
    }

    async fn take_result(
        &mut self,
        worker: WorkerId,
        lease: &Lease,
        check: Option<Encoded>,
        section_bytes: &[Vec<u64>],
    ) -> Result<()> {
        ensure!(section_bytes.len() == lease.outputs.len(), WrongOutput::WronglyDivided);
        let mut checker = check.map(|check| self.checker(lease, &check)).transpose()?;
        checker.iter().try_for_each(|checker| checker.admit(section_bytes))?;
        let mut files =
            section_bytes.iter().map(|sections| self.grid.make_room(sections)).collect::<Result<Vec<_>>>()?;
        self.stream.sender.answer(&()).await?;

        let mut blocks = Vec::new();
        for (sections, file) in section_bytes.iter().zip(&mut files) {
            blocks.push(receive_block(&mut self.stream.receiver, sections, file, checker.as_mut()).await?);
            checker.iter_mut().try_for_each(Checker::end_output)?;
        }
        checker.map(Checker::finish).transpose()?;
        self.grid.done_with(lease.inputs.iter().filter(|input| input.last_use).flat_map(|input| &input.pieces));
        self.grid.update(|state| {
            blocks.iter().zip(files).for_each(|(block, file)| state.catalog.add(block.clone(), file.keep()));
            state.scheduler.count_traffic(lease.ticket.job, 0, self.stream.receiver.payload_bytes);
            state.scheduler.attempt_finished(worker, lease.ticket, blocks);
        });
        Ok(())
    }

    fn checker(&self, lease: &Lease, check: &Encoded) -> Result<Checker> {
        let read_inputs = || {
            let inputs = lease.inputs.iter().map(|input| self.grid.join(&input.pieces)).collect::<Result<Vec<_>>>()?;
            let secret = [(); 2].map(|()| u64::from_le_bytes(random_bytes()));
            Ok(Checker::new(check.decode()?, &inputs, secret)?)
        };
        block_in_place(read_inputs).or_else(|error| self.inputs_are_intact(lease).and(Err(error)))
    }

    /// The worker is blamed only if the coordinator's own copy of the inputs is sound.
    fn reject(&self, worker: WorkerId, lease: &Lease, fault: &anyhow::Error) -> Result<()> {
        let mut failure = Failure::Interrupted;
        if self.inputs_are_intact(lease)? {
            let Ticket { job, task, .. } = lease.ticket;
            tracing::warn!("{} returned a wrong result for task {task} of job {job}: {fault}", self.member.name);
            failure = Failure::Rejected(format!("{fault} (on {})", self.member.name));
        }
        self.grid.update(|state| state.scheduler.attempt_failed(worker, lease.ticket, failure));
        Ok(())
    }

    fn inputs_are_intact(&self, lease: &Lease) -> Result<bool> {
        let blocks: HashSet<_> = lease.pieces().map(|piece| piece.block).collect();
        blocks.into_iter().try_fold(true, |intact, block| Ok(self.grid.examine(block)? && intact))
    }

    fn lease(&self, worker: WorkerId, ticket: Ticket) -> Result<(Lease, Option<Encoded>)> {
        let lease = self.grid.read(|state| state.scheduler.lease_of(worker, ticket));
        lease.filter(|_| worker == self.member.id.into()).context("the task is not leased to this worker")
    }
}

impl OpenSession {
    /// Returns whether the session goes on. A connection speaks only for its own worker.
    fn hear(&self, state: &mut State, name: &str, report: Report) -> bool {
        if !state.sessions.is_current(self.worker, &self.orders) {
            return false;
        }
        match report {
            Report::Heartbeat(worker) if worker == self.worker => state.scheduler.heartbeat(worker),
            Report::Failed(worker, ticket, failure) if worker == self.worker => {
                let failure = match failure {
                    Failure::Interrupted => Failure::Interrupted,
                    Failure::Error(cause) | Failure::Rejected(cause) => {
                        Failure::Error(format!("{} (on {name})", printable(&cause)))
                    }
                };
                state.scheduler.attempt_failed(worker, ticket, failure);
            }
            _ => return false,
        }
        true
    }
}

impl Drop for OpenSession {
    fn drop(&mut self) {
        self.grid.update(|state| {
            if state.sessions.is_current(self.worker, &self.orders) {
                state.sessions.close(self.worker);
                state.scheduler.worker_disconnected(self.worker);
            }
        });
    }
}
