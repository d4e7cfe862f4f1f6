//! Batches of one-sided operations.

use crate::abi::{self, SendWr, Sge};
use crate::library::check;
use crate::{Memory, QueuePair, RemoteKey};
use anyhow::{Context, Result, ensure};
use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

/// Requests are posted in chains, each of which costs one doorbell and one completion.
const CHAIN_LENGTH_MAX: usize = 32;
/// The device works on one chain while the next is being posted.
pub const REQUESTS_MAX: usize = 2 * CHAIN_LENGTH_MAX;
/// Longer messages are no faster, and would make a long transfer look like silence.
const MESSAGE_BYTES_MAX: u32 = 1 << 20;

#[derive(Clone, Copy)]
pub enum Operation {
    Read,
    Write,
}

/// A range of local memory, and where its counterpart starts at the peer.
pub struct Span {
    pub local: Range<usize>,
    pub remote: RemoteKey,
}

pub struct Batch {
    memory: Memory,
    operation: Operation,
    /// Each fits in one message.
    unposted: VecDeque<Span>,
    in_flight: usize,
}

impl QueuePair {
    /// Starts to move the spans. The pair keeps the memory until [`Self::finish`], and runs one batch at a time.
    pub fn start(&mut self, operation: Operation, memory: Memory, spans: &[Span]) -> Result<()> {
        ensure!(self.batch.is_none(), "the queue pair is busy, or has failed");
        let device = &self.completions.device;
        ensure!(Arc::ptr_eq(&memory.registration()?.device, device), "the memory is registered with another device");
        let step = device.port.message_bytes_max.min(MESSAGE_BYTES_MAX) as usize;
        let mut unposted = VecDeque::new();
        for Span { local, remote } in spans {
            ensure!(local.end <= memory.len(), "{local:?} is outside the local memory");
            unposted.extend(local.clone().step_by(step).map(|start| Span {
                local: start..local.end.min(start + step),
                remote: remote.at((start - local.start) as u64),
            }));
        }
        self.batch = Some(Batch { memory, operation, unposted, in_flight: 0 });
        self.post()
    }

    /// Waits for the batch. While nothing happens it often asks `keep_waiting`, with the time since something did.
    /// After an error the pair is of no more use, and keeps the memory until it is dropped.
    pub fn finish(&mut self, keep_waiting: &dyn Fn(Duration) -> Result<()>) -> Result<Memory> {
        loop {
            self.post()?;
            match &mut self.batch {
                Some(batch) if batch.in_flight > 0 => batch.in_flight -= self.completions.next(keep_waiting)? as usize,
                batch => return Ok(batch.take().context("no batch was started")?.memory),
            }
        }
    }

    /// Posts as many chains as the send queue has room for.
    fn post(&mut self) -> Result<()> {
        let Some(batch) = &mut self.batch else { return Ok(()) };
        let registration = batch.memory.registration()?;
        let opcode = match batch.operation {
            Operation::Read => abi::WR_RDMA_READ,
            Operation::Write => abi::WR_RDMA_WRITE,
        };
        while !batch.unposted.is_empty() && batch.in_flight + CHAIN_LENGTH_MAX <= REQUESTS_MAX {
            let length = batch.unposted.len().min(CHAIN_LENGTH_MAX);
            let describe = |Span { local, remote }| {
                let (addr, lkey) = (registration.address + local.start as u64, registration.region.lkey);
                let (remote_addr, rkey) = (remote.address, remote.key);
                let request = SendWr { num_sge: 1, opcode, remote_addr, rkey, ..Default::default() };
                (request, Sge { addr, length: local.len() as u32, lkey })
            };
            let (mut requests, mut entries): (Vec<_>, Vec<_>) = batch.unposted.drain(..length).map(describe).unzip();
            // Requests end in order, so the last one's completion stands for them all. A failure always has its own.
            (requests[length - 1].send_flags, requests[length - 1].wr_id) = (abi::SEND_SIGNALED, length as u64);
            let mut first = null_mut();
            for (request, entry) in requests.iter_mut().zip(&mut entries).rev() {
                (request.sg_list, request.next) = (entry, first);
                first = request;
            }
            // Counted first, so that the memory is never handed back after a chain was posted in part.
            batch.in_flight += length;
            // SAFETY: the library copies the chain before it returns. Every range lies in the batch's memory, which
            // nothing else can reach until the requests have completed or the pair has been destroyed.
            let code = unsafe { (registration.device.context.post_send)(self.pair.pointer(), first, &mut null_mut()) };
            check(code).context("cannot start an RDMA operation")?;
        }
        Ok(())
    }
}
