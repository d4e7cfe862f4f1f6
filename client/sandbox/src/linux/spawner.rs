//! The thread that is the parent of every task.
#![allow(unsafe_code)]

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::{io, mem, ptr, thread};

use super::child::{Plan, Stack, Started};

pub struct Spawner {
    plans: SyncSender<Plan>,
    results: Receiver<io::Result<Started>>,
}

impl Spawner {
    /// Runs `restrict` on the new thread, and returns what it gives.
    pub fn start<T: Send + 'static>(
        restrict: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<(Self, T)> {
        let (plans, next_plans) = sync_channel::<Plan>(1);
        let (report, results) = sync_channel(1);
        let (report_restriction, restriction) = sync_channel(1);
        thread::Builder::new().name("spawner".into()).spawn(move || {
            block_signals();
            let _ = report_restriction.send(restrict());
            let mut stack = Stack::new();
            for plan in next_plans {
                let _ = report.send(plan.start(&mut stack));
            }
        })?;
        Ok((Self { plans, results }, restriction.recv().map_err(gone)??))
    }

    /// Returns once the program is executing, or has failed to.
    pub fn spawn(&self, plan: Plan) -> io::Result<Started> {
        self.plans.send(plan).map_err(gone)?;
        self.results.recv().map_err(gone)?
    }
}

fn gone<E>(_: E) -> io::Error {
    io::Error::other("the thread that starts tasks has ended")
}

/// A child shares our memory until it executes, so none of our handlers may run in it.
fn block_signals() {
    // SAFETY: a zeroed set is valid, and both calls only use it while they run.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, ptr::null_mut());
    }
}
