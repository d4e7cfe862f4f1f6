//! What is kept of one attempt.

use gleaner_core::{AttemptState, TaskId};
use serde::{Deserialize, Serialize};

/// An attempt on neighbouring cores. One whose cores lie apart has several bars.
///
/// Its phases follow one another from the lease. Seven digits of each are enough to draw it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub task: TaskId,
    pub leased_us: u64,
    pub fetch_us: f32,
    pub wait_us: f32,
    pub compute_us: f32,
    pub deliver_us: f32,
    /// Its worker's place among the lanes.
    pub lane: u32,
    pub first_core: u16,
    /// 0 if it is not known to have had any.
    pub cores: u16,
    pub attempt: u16,
    pub kind: u16,
    pub state: AttemptState,
}

// The manual gives a timeline's memory by this.
const _: () = assert!(size_of::<Bar>() == 48);

impl Bar {
    pub fn started_us(&self) -> u64 {
        self.leased_us + self.fetch_us as u64 + self.wait_us as u64
    }

    pub fn ended_us(&self) -> u64 {
        self.started_us() + self.compute_us as u64 + self.deliver_us as u64
    }
}
