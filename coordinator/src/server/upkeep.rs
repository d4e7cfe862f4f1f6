//! Keeping a grid's state: backups, checks, expiry and compaction.

mod archive;
mod backup;
mod check;
mod check_blocks;
mod check_records;
mod expiry;
mod numbers;
mod restore;
mod snapshot;
mod trial_load;

pub use backup::back_up;
pub use check::{Finding, check};
pub use expiry::Expiry;
pub use numbers::Numbers;
pub use restore::restore;
pub use trial_load::{COMMAND as TRIAL_LOAD_COMMAND, answer_trials};

use super::grid::Grid;
use gleaner_core::units::MIB;
use std::sync::Arc;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(20);

impl Grid {
    pub async fn keep_tidy(self: Arc<Self>) {
        let interval = self.read(|state| state.expiry.after).map_or(INTERVAL, |after| after.min(INTERVAL));
        loop {
            tokio::time::sleep(interval).await;
            self.expire_jobs().await;
            match tokio::task::block_in_place(|| self.records.compact_if_wasteful()) {
                Ok(None) => {}
                Ok(Some((before, after))) => {
                    tracing::info!("compacted the records from {} to {} MiB", before / MIB, after.div_ceil(MIB))
                }
                Err(error) => tracing::warn!("cannot compact the records: {error:#}"),
            }
        }
    }
}
