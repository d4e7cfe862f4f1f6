//! Gets and puts that run while the caller does something else.

use crate::object::Share;
use crate::{Buffer, Object, Tier, tcp};
use anyhow::{Context, Result};
use std::sync::mpsc::{Receiver, sync_channel};

/// A get or put in flight. It owns the buffer until it ends, and dropping it waits for that.
#[must_use = "only `wait` tells whether the transfer worked"]
pub struct Transfer(Receiver<Result<Buffer>>);

#[derive(Clone, Copy)]
enum Direction {
    Get,
    Put,
}

impl Transfer {
    /// Gives the buffer back once a get has filled it, or once a put's bytes are in the object.
    pub fn wait(self) -> Result<Buffer> {
        self.0.recv().context("the transfer could not be run")?
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        // Otherwise a forgotten put could land on top of a later one.
        let _ = self.0.recv();
    }
}

impl Tier {
    /// Starts to fill the whole buffer with the object's bytes from `offset` on.
    pub fn get(&self, object: &Object, offset: u64, buffer: Buffer) -> Transfer {
        self.start(Direction::Get, object, offset, buffer)
    }

    /// Starts to copy the whole buffer into an allocated object at `offset`. A put that fails may be partly done.
    pub fn put(&self, object: &Object, offset: u64, buffer: Buffer) -> Transfer {
        self.start(Direction::Put, object, offset, buffer)
    }

    fn start(&self, direction: Direction, object: &Object, offset: u64, buffer: Buffer) -> Transfer {
        let (bytes, size) = (buffer.len() as u64, object.len());
        let end = offset.checked_add(bytes).filter(|&end| end <= size);
        let part = end.map(|end| object.slice(offset..end));
        let part = part.with_context(|| format!("{bytes} bytes at {offset} are outside the object, which has {size}"));
        let (tier, (sender, receiver)) = (self.clone(), sync_channel(1));
        self.0.movers.run(Box::new(move || {
            let _ = sender.send(part.and_then(|part| tier.carry(direction, &part.shares, buffer)));
        }));
        Transfer(receiver)
    }

    fn carry(&self, direction: Direction, shares: &[Share], buffer: Buffer) -> Result<Buffer> {
        let (mut memory, mut end) = (buffer.memory, 0);
        for share in shares {
            let place = end..end + share.extent.bytes as usize;
            end = place.end;
            memory = self.with_link(share.node, |link| match (&self.0.rdma, direction) {
                (Some(rdma), Direction::Get) => rdma.get(link, share, memory, place),
                (Some(rdma), Direction::Put) => rdma.put(link, share, memory, place),
                (None, Direction::Get) => tcp::get(link, share.extent, &mut memory[place]).map(|()| memory),
                (None, Direction::Put) => tcp::put(link, share.extent, &memory[place]).map(|()| memory),
            })?;
        }
        Ok(Buffer { memory, bytes: buffer.bytes })
    }
}
