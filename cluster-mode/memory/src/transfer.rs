//! Gets and puts that run while the caller does something else.

use crate::object::Share;
use crate::{Buffer, Object, Tier, tcp};
use anyhow::{Context, Result};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

/// So many transfers are in flight at once, each on a link of its own. The rest wait their turn.
const MOVERS_MAX: usize = 8;
const IDLE_TIME_MAX: Duration = Duration::from_secs(1);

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

    fn carry(&self, direction: Direction, shares: &[Share], mut buffer: Buffer) -> Result<Buffer> {
        let mut end = 0;
        for share in shares {
            let place = end..end + share.extent.bytes as usize;
            end = place.end;
            self.with_link(share.node, |link| match direction {
                Direction::Get => tcp::get(link, share.extent, &mut buffer[place]),
                Direction::Put => tcp::put(link, share.extent, &buffer[place]),
            })?;
        }
        Ok(buffer)
    }
}

type Errand = Box<dyn FnOnce() + Send>;

/// Threads that start when there is work, and end when there has been none for a while.
#[derive(Default)]
pub(crate) struct Movers {
    roster: Mutex<Roster>,
    has_work: Condvar,
}

#[derive(Default)]
struct Roster {
    errands: VecDeque<Errand>,
    threads: usize,
}

impl Movers {
    fn run(self: &Arc<Self>, errand: Errand) {
        let mut roster = self.roster.lock();
        roster.errands.push_back(errand);
        if self.has_work.notify_one() || roster.threads == MOVERS_MAX {
            return;
        }
        let movers = self.clone();
        match std::thread::Builder::new().name("tier-mover".into()).spawn(move || movers.work()) {
            Ok(_) => roster.threads += 1,
            // Dropping an errand fails its transfer, which would otherwise wait for ever.
            Err(_) if roster.threads == 0 => roster.errands.clear(),
            Err(_) => {}
        }
    }

    fn work(&self) {
        let mut roster = self.roster.lock();
        loop {
            if let Some(errand) = roster.errands.pop_front() {
                parking_lot::MutexGuard::unlocked(&mut roster, errand);
            } else if self.has_work.wait_for(&mut roster, IDLE_TIME_MAX).timed_out() && roster.errands.is_empty() {
                roster.threads -= 1;
                return;
            }
        }
    }
}
