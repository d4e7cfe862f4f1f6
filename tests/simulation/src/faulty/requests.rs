//! What the coordinator does with a worker's messages, as in `server/workers/conversation.rs` and `requests/attempts.rs`.

use super::disk::Sections;
use super::network::{Down, Line, Reply, Request, Up};
use super::pc::DISK_BYTES;
use super::work::Made;
use super::{Event, World};
use gleaner_catalog::StoredBlock;
use gleaner_core::{Block, Data, Encoded, Failure, Lease, Outcome, Ticket};
use gleaner_kernels::{Checker, WrongOutput};
use std::fmt;

/// Blocks that have been received in full. The lease may have ended since they began to arrive.
pub struct Arrival {
    line: Line,
    ticket: Ticket,
    run: u64,
    blocks: Vec<StoredBlock>,
    /// `None` for a checkpoint.
    outcome: Option<Outcome>,
}

impl World<'_> {
    pub(super) fn serve(&mut self, line: Line, message: Up) {
        let worker = line.worker();
        match message {
            Up::Offer { capacity, running, has_restarted } => {
                self.send_down(line, Down::Welcome);
                let is_own = self.own_pc == Some(line.pc);
                self.update(|it| {
                    if is_own {
                        it.scheduler.set_own_worker(worker);
                    }
                    it.sessions.insert(worker, line);
                    it.scheduler.worker_connected(worker, capacity, &running, has_restarted);
                });
            }
            Up::Heartbeat => self.update_quietly(|it| it.scheduler.heartbeat(worker, DISK_BYTES)),
            Up::Changed(capacity) => self.update_quietly(|it| it.scheduler.capacity_changed(worker, capacity)),
            Up::Failed(ticket, failure) => self.update(|it| it.scheduler.attempt_failed(worker, ticket, failure)),
            Up::Finished(ticket, made) => self.take_small_result(line, ticket, &made),
            Up::Request(ticket, run, request) => {
                if let Some(reply) = self.answer(line, ticket, run, request) {
                    self.send_down(line, Down::Reply(ticket, run, reply));
                }
            }
        }
    }

    pub(super) fn take_arrival(&mut self, Arrival { line, ticket, run, blocks, outcome }: Arrival) {
        self.update(|it| {
            let mut described = Vec::from_iter(blocks.iter().map(|stored| stored.block.clone()));
            for stored in blocks {
                it.arriving_files.remove(&stored.file);
                it.catalog.add(stored);
            }
            let Some(outcome) = outcome else {
                return it.scheduler.checkpoint_saved(line.worker(), ticket, described.remove(0));
            };
            it.scheduler.attempt_finished(line.worker(), ticket, described, outcome);
            it.waiting.deliveries.push((line, ticket, run));
        });
    }

    fn take_small_result(&mut self, line: Line, ticket: Ticket, made: &Made) {
        let (disk, worker) = (self.disk.clone(), line.worker());
        self.update(|it| {
            if it.scheduler.holds_lease(worker, ticket) {
                let blocks = made.outputs.iter().map(|sections| it.catalog.add_small(&disk, sections));
                let Ok(blocks) = blocks.collect::<Result<Vec<Block>, _>>() else { return };
                it.scheduler.attempt_finished(worker, ticket, blocks, made.outcome.clone());
            }
            it.waiting.stops.push((worker, ticket));
        });
    }

    /// `None` if the reply comes later, or if the disk is full and the worker will ask again.
    fn answer(&mut self, line: Line, ticket: Ticket, run: u64, request: Request) -> Option<Reply> {
        let Some((lease, check)) = self.coordinator().scheduler.lease_of(line.worker(), ticket) else {
            return (!matches!(request, Request::Checkpoint(_))).then_some(Reply::Refused("it is not leased"));
        };
        let damaged = Reply::Refused("an input was damaged");
        let (blocks, outcome) = match request {
            Request::Fetch => {
                let route = self.network.route(line).clone();
                return Some(self.read_inputs(&lease, &route).map_or(damaged, Reply::Inputs));
            }
            Request::Checkpoint(bytes) => (self.disk.receive(&[vec![bytes]])?, None),
            Request::Deliver(made) => {
                if let Some(check) = check {
                    let Some(inputs) = self.read_inputs(&lease, &[]) else { return Some(damaged) };
                    if let Err(fault) = self.judge(&check, inputs, &made.outputs) {
                        assert!(made.is_a_lie, "an honest result was rejected: {fault}");
                        let failure = Failure::Rejected(format!("a simulated lie: {fault}"));
                        self.update(|it| it.scheduler.attempt_failed(line.worker(), ticket, failure));
                        return Some(Reply::Refused("it is wrong"));
                    }
                }
                (self.disk.receive(&made.outputs)?, Some(made.outcome.clone()))
            }
        };
        self.coordinator().arriving_files.extend(blocks.iter().map(|stored| stored.file));
        self.soon(Event::Arrived(Arrival { line, ticket, run, blocks, outcome }));
        None
    }

    fn read_inputs(&mut self, lease: &Lease, route: &[usize]) -> Option<Sections> {
        if let Some(checkpoint) = lease.checkpoint {
            self.fetch_piece(route, &checkpoint)?;
        }
        let mut inputs = vec![Vec::new(); lease.inputs.len()];
        for (bytes, input) in inputs.iter_mut().zip(&lease.inputs) {
            for piece in &input.pieces {
                bytes.extend(self.fetch_piece(route, piece)?);
            }
        }
        Some(inputs)
    }

    fn judge(&mut self, check: &Encoded, inputs: Sections, outputs: &[Sections]) -> Result<(), WrongOutput> {
        let (inputs, secret) =
            (Vec::from_iter(inputs.into_iter().map(Data::from)), [(); 2].map(|()| self.random.u64(..)));
        let mut checker = Checker::new(check.decode().unwrap(), &inputs, secret).unwrap();
        for sections in outputs {
            checker.update(&sections.concat());
            checker.end_output()?;
        }
        checker.finish()
    }
}

impl fmt::Debug for Arrival {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let blocks = Vec::from_iter(self.blocks.iter().map(|stored| (stored.block.id, stored.file)));
        write!(formatter, "{:?}, {:?}, {blocks:?}", self.line, self.ticket)
    }
}
