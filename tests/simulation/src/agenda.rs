//! Simulated time: the events to come, in the order in which they happen.

use gleaner_scheduler::Moment;
use std::collections::BTreeMap;
use std::time::Duration;

pub struct Agenda<E> {
    pub now: Duration,
    /// Events at one time happen in the order in which they were added.
    events: BTreeMap<(Duration, u64), E>,
    added: u64,
}

impl<E> Agenda<E> {
    pub fn new() -> Self {
        Self { now: Duration::ZERO, events: BTreeMap::new(), added: 0 }
    }

    pub fn at(&mut self, time: Duration, event: E) {
        self.added += 1;
        self.events.insert((time.max(self.now), self.added), event);
    }

    pub fn after(&mut self, delay: Duration, event: E) {
        self.at(self.now + delay, event);
    }

    pub fn advance(&mut self) -> Option<E> {
        let ((time, _), event) = self.events.pop_first()?;
        self.now = time;
        Some(event)
    }

    pub fn cancel(&mut self, is_cancelled: impl Fn(&E) -> bool) {
        self.events.retain(|_, event| !is_cancelled(event));
    }

    /// The time for a process that started then.
    pub fn moment(&self, started: Duration) -> Moment {
        Moment { uptime: self.now - started, unix_ms: self.now.as_millis() as u64 }
    }
}
