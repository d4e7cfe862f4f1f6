//! `--report` for a job on the grid.

use super::caller::Caller;
use super::jobs::status;
use crate::html_report::page;
use anyhow::{Context, Result};
use gleaner_core::JobId;
use gleaner_views::report::snapshot;
use tokio::sync::Semaphore;

/// A report may take tens of megabytes and a second of a core, so those who want one take turns.
static WRITERS: Semaphore = Semaphore::const_new(1);

impl Caller {
    pub async fn report(self, job: JobId) -> Result<String> {
        let turn = WRITERS.acquire().await?;
        let snapshot = self.grid.read(|state| {
            status(state, &self.member, job)?;
            snapshot(&state.scheduler, job, |worker| state.members.name_of(worker)).context("the job was not recorded")
        })?;
        let write = move || {
            let _turn = turn;
            page(snapshot, |place| self.grid.log_end(place))
        };
        tokio::task::spawn_blocking(write).await?
    }
}
