//! Driving a scheduler that has one job, in an embedded run or on a cluster's head. Only the effects differ.

mod capacity;
mod held;

pub use capacity::{capacity_for, refuse_unmet_needs};
pub use held::Held;

use crate::clock::Clock;
use crate::interrupt;
use anyhow::{Error, Result};
use gleaner_core::JobId;
use gleaner_scheduler::Scheduler;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

/// The first that a scheduler is given.
pub const JOB: JobId = JobId(1);
const INTERRUPT_POLL: Duration = Duration::from_millis(100);

/// A scheduler, with all that its effects act on.
pub trait Driven {
    fn scheduler(&mut self) -> &mut Scheduler;

    /// Carries out the scheduler's effects.
    fn settle(&mut self);

    /// Cancels the job. The first error is the run's.
    fn fail(&mut self, error: Error);
}

pub struct Driver<S> {
    state: Mutex<S>,
    /// Notified after every update.
    pub changed: Condvar,
    wants_planning: Condvar,
    clock: Clock,
}

impl<S: Driven> Driver<S> {
    pub fn new(state: S, clock: Clock) -> Self {
        Self { state: Mutex::new(state), changed: Condvar::new(), wants_planning: Condvar::new(), clock }
    }

    /// Whatever follows from a change that is made through this waits for the next update.
    pub fn lock(&self) -> MutexGuard<'_, S> {
        self.state.lock()
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut S) -> T) -> T {
        let mut state = self.lock();
        state.scheduler().advance(self.clock.now());
        let outcome = change(&mut state);
        state.scheduler().assign();
        state.settle();
        if state.scheduler().is_planning() || !state.scheduler().is_running(JOB) {
            self.wants_planning.notify_one();
        }
        self.changed.notify_all();
        outcome
    }

    /// Fires the transitions that need no worker, until the job ends. It needs a thread of its own.
    pub fn plan(&self) {
        let mut state = self.lock();
        while state.scheduler().is_running(JOB) {
            if state.scheduler().is_planning() {
                MutexGuard::unlocked_fair(&mut state, || self.update(|state| state.scheduler().plan()));
            } else {
                self.wants_planning.wait(&mut state);
            }
        }
    }

    /// Or until the job has ended, which an interrupt brings about.
    pub fn wait_until(&self, state: &mut MutexGuard<S>, is_ready: impl Fn(&S) -> bool) {
        while state.scheduler().is_running(JOB) {
            if interrupt::is_requested() {
                MutexGuard::unlocked(state, || self.update(|state| state.scheduler().cancel(JOB)));
            } else if is_ready(state) {
                break;
            } else {
                self.changed.wait_for(state, INTERRUPT_POLL);
            }
        }
    }

    /// The engine's own errors are not tried again: the same machine would fail in the same way.
    pub fn stop_on_error(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.update(|state| state.fail(error));
        }
    }
}
