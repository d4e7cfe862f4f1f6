//! The serving coordinator's part in a backup.

use super::archive::{Entry, Writer};
use crate::server::audit::Action;
use crate::server::requests::call::Call;
use anyhow::{Result, ensure};
use gleaner_core::private_temporary_folder;
use gleaner_net::Refusal;
use std::fs::File;
use tokio::task::block_in_place;

pub const EXPORT_NAME: &str = "export";

impl Call {
    /// Exports the records as of one moment, and deletes no block until the backup has ended.
    pub async fn snapshot(&mut self) -> Result<()> {
        let elsewhere = || Refusal::BadRequest("a backup is made on the coordinator's machine".into());
        ensure!(self.member.is_coordinators_own(), elsewhere());
        let grid = self.grid.clone();
        grid.update(|state| self.caller().record(state, Action::Backup, "the grid", ""));
        grid.durable().await;
        let _no_deletions = grid.deletions.lock().await;
        let scratch = private_temporary_folder(&grid.snapshots_folder)?;
        block_in_place(|| {
            let copy = grid.records.copy_to(&scratch.path().join("records"))?;
            let mut export = Writer::new(File::create_new(scratch.path().join(EXPORT_NAME))?)?;
            for record in copy.scan(&[]) {
                let (key, value) = record?;
                export.add(&Entry::Record { key }, &value?)?;
            }
            export.finish()
        })?;
        self.stream.sender.answer(&scratch.path().file_name().unwrap_or_default().to_string_lossy()).await?;
        self.stream.receiver.receive_at_most::<()>(0).await?;
        self.stream.sender.answer(&()).await
    }
}
