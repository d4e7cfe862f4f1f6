//! Pausing while the disk has no room even for the records.

use crate::server::grid::Grid;
use gleaner_scheduler::Change;
use std::time::Duration;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
const NO_ROOM: &str = "the coordinator cannot write its records: its disk is full; all work waits until there is room";

impl Grid {
    /// Returns once the changes fit. Until then nothing is committed, and so nothing is acknowledged.
    pub fn wait_for_room(&self, changes: &[Change]) {
        if changes.is_empty() || self.records.make_room_for(changes) {
            return;
        }
        tracing::warn!("{NO_ROOM}");
        self.update(|state| state.storage_fault = Some(NO_ROOM.into()));
        while !self.records.make_room_for(changes) {
            std::thread::sleep(RETRY_PAUSE);
        }
        tracing::info!("the disk has room again");
        self.update(|state| state.storage_fault.take_if(|fault| fault == NO_ROOM));
    }
}
