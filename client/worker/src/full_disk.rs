//! A PC whose disk is full fails no task: it hands them back, and offers no cores until there is room.

use crate::attempt::Workshop;
use std::io::{self, ErrorKind};
use std::time::Duration;

pub const REASON: &str = "its disk is full";
/// Time for a failed attempt's own files to go. It also keeps a task from coming and going in a tight loop.
const CLEARING_PAUSE: Duration = Duration::from_secs(2);

impl Workshop {
    /// Whether an attempt failed for want of room that others have taken. A program that fills the disk itself is to
    /// blame, or it would run for ever.
    pub async fn is_due_to_full_disk(&self, error: &anyhow::Error) -> bool {
        let is_out_of_room =
            |error: &io::Error| matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        // Such an error is the worker's own, over inputs or outputs of a known size. A runner's arrive as text.
        let had_no_room = error.chain().filter_map(|cause| cause.downcast_ref()).any(is_out_of_room);
        if !had_no_room && !self.cache.is_disk_full() {
            return false;
        }
        tokio::time::sleep(CLEARING_PAUSE).await;
        had_no_room || self.cache.is_disk_full()
    }
}
