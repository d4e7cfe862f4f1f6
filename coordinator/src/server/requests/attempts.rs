//! What workers ask of the coordinator.

use super::call::Call;
use crate::server::door::allowance::{Allowance, total_bytes};
use crate::server::printable::printable;
use crate::server::storage::transfer::receive_block;
use anyhow::{Context, Result, ensure};
use gleaner_core::units::show_size;
use gleaner_core::{
    Block, Encoded, Failure, Lease, Outcome, OutputUse, Piece, Program, Ticket, Timing, Work, WorkerId,
};
use gleaner_kernels::{Checker, WrongOutput};
use gleaner_net::random_bytes;
use std::collections::HashSet;
use tokio::sync::SemaphorePermit;
use tokio::task::block_in_place;

impl Call {
    pub async fn leave(&mut self, worker: WorkerId) -> Result<()> {
        ensure!(worker == self.member.id.into(), "a worker speaks only for itself");
        self.grid.update(|state| state.dismiss(worker));
        self.acknowledge(&()).await
    }

    pub async fn fetch_inputs(
        &mut self,
        worker: WorkerId,
        ticket: Ticket,
        pieces: &[Piece],
        cached: &[Piece],
    ) -> Result<()> {
        let (lease, _) = self.lease(worker, ticket)?;
        let allowed: HashSet<&Piece> = lease.pieces().collect();
        ensure!(
            pieces.iter().chain(cached).all(|piece| allowed.contains(piece)),
            "a worker may read only the inputs of its task"
        );
        ensure!(
            pieces.len() + cached.len() <= lease.pieces().count(),
            "a worker may read each input of its task once at a time"
        );
        self.stream.sender.answer(&()).await?;
        let sent = self.grid.send_pieces(&mut self.stream.sender, pieces).await;
        self.grid.update(|state| state.scheduler.count_traffic(ticket.job, self.stream.sender.payload_bytes, 0));
        sent
    }

    pub async fn deliver(
        &mut self,
        worker: WorkerId,
        ticket: Ticket,
        section_bytes: Vec<Vec<u64>>,
        outcome: Outcome,
        timing: Timing,
    ) -> Result<()> {
        let (lease, check) = self.lease(worker, ticket)?;
        self.grid.update(|state| state.scheduler.attempt_computed(worker, ticket, timing));
        match self.take_result(worker, &lease, check, &section_bytes, outcome).await {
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

    pub async fn checkpoint(&mut self, worker: WorkerId, ticket: Ticket, bytes: u64) -> Result<()> {
        ensure!(matches!(self.lease(worker, ticket)?.0.work, Work::Program(_)), "only a program has checkpoints");
        let allowance = self.allowance.clone();
        let _lane = self.lane_for_result(&allowance, bytes).await?;
        let mut file = self.grid.make_room(&[bytes])?;
        self.stream.sender.answer(&()).await?;
        let block = receive_block(&mut self.stream.receiver, &[bytes], &mut file, None).await?;
        self.grid.update(|state| {
            state.catalog.add(file.keep(block.clone()));
            state.scheduler.count_traffic(ticket.job, 0, self.stream.receiver.payload_bytes);
            state.scheduler.checkpoint_saved(worker, ticket, block);
        });
        self.acknowledge(&()).await
    }

    async fn take_result(
        &mut self,
        worker: WorkerId,
        lease: &Lease,
        check: Option<Encoded>,
        section_bytes: &[Vec<u64>],
        outcome: Outcome,
    ) -> Result<()> {
        ensure!(has_right_shape(lease, section_bytes), WrongOutput::WronglyDivided);
        let allowance = self.allowance.clone();
        let _lane = self.lane_for_result(&allowance, total_bytes(section_bytes.iter().flatten())).await?;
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
            blocks.iter().zip(files).for_each(|(block, file)| state.catalog.add(file.keep(block.clone())));
            state.scheduler.count_traffic(lease.ticket.job, 0, self.stream.receiver.payload_bytes);
            state.scheduler.attempt_finished(worker, lease.ticket, blocks, tamed(lease, outcome));
        });
        Ok(())
    }

    async fn lane_for_result<'a>(&self, allowance: &'a Allowance, bytes: u64) -> Result<SemaphorePermit<'a>> {
        let most = self.grid.read(|state| state.quotas.options.task_result);
        ensure!(
            bytes <= most,
            "a result or checkpoint is larger than {} (the limit is set by `gleaner serve --task-result`)",
            show_size(most)
        );
        Ok(allowance.lane(bytes, most).await)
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

/// A bag checks the sections of an output that it reads.
pub fn has_right_shape<T>(lease: &Lease, outputs: &[Vec<T>]) -> bool {
    let is_right = |(usage, sections): (&OutputUse, &Vec<T>)| match usage {
        OutputUse::Kept => sections.len() == Program::SECTIONS[0],
        OutputUse::Log | OutputUse::Result(_) => sections.len() == 1,
        OutputUse::Intermediate => (1..=Block::SECTIONS_MAX).contains(&sections.len()),
    };
    outputs.len() == lease.outputs.len() && lease.outputs.iter().zip(outputs).all(is_right)
}

/// A task that runs no program has no say in whether it succeeded.
pub fn tamed(lease: &Lease, outcome: Outcome) -> Outcome {
    let has_a_say = lease.work.program().is_some() || matches!(lease.work, Work::SubNet(_));
    Outcome { failure: outcome.failure.as_deref().filter(|_| has_a_say).map(printable), ..outcome }
}
