//! Waiting for operations to end.

use crate::abi::{self, CompChannel, Wc};
use crate::handle::Handle;
use crate::library::check;
use crate::{Device, system};
use anyhow::{Result, bail, ensure};
use std::ffi::{CStr, c_void};
use std::io;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A small operation on real hardware ends sooner than a thread could sleep and wake.
const SPIN_TIME: Duration = Duration::from_micros(20);
/// How often a sleeping thread asks whether to give up.
const NAP_TIME: Duration = Duration::from_millis(20);

/// The peer is alive, but the key is no longer good, or does not cover the range.
#[derive(Debug, thiserror::Error)]
#[error("the peer's device refused the memory key")]
pub struct Denied;

pub struct Completions {
    pub queue: Handle<c_void>,
    channel: Handle<CompChannel>,
    pub device: Arc<Device>,
}

impl Completions {
    pub fn new(device: &Arc<Device>, depth: usize) -> io::Result<Self> {
        let (library, context) = (device.library, device.context.pointer());
        // SAFETY: the context is open, and each object is dropped before the one that it is made from.
        unsafe {
            let channel = Handle::new((library.create_comp_channel)(context), library.destroy_comp_channel)?;
            let queue = (library.create_cq)(context, depth as i32, null_mut(), channel.pointer(), 0);
            Ok(Self { queue: Handle::new(queue, library.destroy_cq)?, channel, device: device.clone() })
        }
    }

    /// The id of the next request to succeed. `keep_waiting` is told how long this has taken so far.
    pub fn next(&mut self, keep_waiting: &dyn Fn(Duration) -> Result<()>) -> Result<u64> {
        let (start, mut is_armed) = (Instant::now(), false);
        loop {
            if let Some(id) = self.poll()? {
                return Ok(id);
            }
            if start.elapsed() < SPIN_TIME {
                std::hint::spin_loop();
            } else if !is_armed {
                // The loop polls once more before it sleeps, because an earlier completion raises no event.
                // SAFETY: the queue is alive, and belongs to this context.
                check(unsafe { (self.device.context.req_notify_cq)(self.queue.pointer(), 0) })?;
                is_armed = true;
            } else if self.sleep_until_event()? {
                is_armed = false;
            } else {
                keep_waiting(start.elapsed())?;
            }
        }
    }

    fn poll(&mut self) -> Result<Option<u64>> {
        let mut completion = Wc::default();
        // SAFETY: the queue is alive, and there is room for the one completion that is asked for.
        let count = unsafe { (self.device.context.poll_cq)(self.queue.pointer(), 1, &mut completion) };
        ensure!(count >= 0, "the RDMA completion queue has failed");
        match completion.status {
            abi::WC_SUCCESS => Ok((count > 0).then_some(completion.wr_id)),
            abi::WC_REM_ACCESS_ERR => bail!(Denied),
            status => {
                // SAFETY: the library has a static C string for every status.
                let text = unsafe { CStr::from_ptr((self.device.library.wc_status_str)(status)) };
                bail!("RDMA failed: {}", text.to_string_lossy())
            }
        }
    }

    fn sleep_until_event(&mut self) -> io::Result<bool> {
        let (library, mut queue, mut context) = (self.device.library, null_mut(), null_mut());
        // SAFETY: the channel and its descriptor are alive. Only this thread takes its events, so the call that
        // takes one does not block. Each is acknowledged at once, or destroying the queue would wait for ever.
        unsafe {
            if !system::becomes_readable(self.channel.fd, NAP_TIME) {
                return Ok(false);
            }
            check((library.get_cq_event)(self.channel.pointer(), &mut queue, &mut context))?;
            (library.ack_cq_events)(queue, 1);
        }
        Ok(true)
    }
}
