//! The time, as the scheduler is told it.

use gleaner_scheduler::Moment;
use std::time::{Instant, SystemTime};

pub struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn now(&self) -> Moment {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Moment { uptime: self.0.elapsed(), unix_ms: since_epoch.as_millis() as u64 }
    }
}
