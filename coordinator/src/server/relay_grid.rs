//! The grid that a relay runs for the sub-nets that are handed to it. Its workers are the relay's own PCs.
//!
//! The coordinator gives out again whatever a relay loses, so each start is with an empty folder.

mod job;
mod offer;

use super::door::connections::Door;
use super::door::line::Line;
use super::grid::Grid;
use super::storage::transfer::receive_block;
use super::{DataFolder, GridSettings, QuotaOptions};
use anyhow::{Context, Result, anyhow};
use clap::Parser;
use gleaner_core::units::show_size;
use gleaner_core::{Block, Hash};
use gleaner_net::{Connection, Receiver, Visitor};
pub use offer::RelayOffer;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// How long a silent PC keeps its tasks.
const LEASE: Duration = Duration::from_secs(15);

pub struct RelayGrid {
    grid: Arc<Grid>,
    door: Arc<Door>,
    folder: DataFolder,
}

/// It stays in the grid until this is dropped.
pub struct HeldBlock {
    grid: Arc<Grid>,
    pub block: Block,
}

/// Those of `gleaner serve`.
#[derive(Parser)]
struct Defaults {
    #[command(flatten)]
    quotas: QuotaOptions,
}

impl RelayGrid {
    /// The folder must be this process's own. The future ends only if the grid can no longer store its state.
    pub fn start(folder: PathBuf) -> Result<(Self, impl Future<Output = anyhow::Error>)> {
        gleaner_worker::remove_all(&folder);
        let (folder, Defaults { quotas }) = (DataFolder(folder), Defaults::try_parse_from(["relay"])?);
        folder.create_parts()?;
        // The coordinator limits what users keep.
        let quotas = QuotaOptions { user_results: Some(u64::MAX), ..quotas };
        let settings = GridSettings { lease: LEASE, renew_after: Duration::MAX, expire_after: None, quotas };
        let (grid, committer) = Grid::open(&folder, settings)?;
        let committer = tokio::task::spawn_blocking(committer);
        grid.start_chores();
        let fault =
            async { committer.await.map_or_else(Into::into, |stopped| stopped.expect_err("it never ends well")) };
        Ok((Self { door: Door::new(grid.clone()), grid, folder }, fault))
    }

    /// Serves a PC that the coordinator has approved under this name, until its connection ends.
    pub async fn serve_pc(&self, connection: &Connection, certificate: Hash, name: &str) {
        self.grid.update(|state| state.members.enrol_vouched(name, certificate, self.grid.clock.now().unix_ms));
        self.door.clone().attend(Line::Direct(connection.clone()), Visitor::Lending(certificate)).await
    }

    /// Stores the next section of the stream as a block.
    pub async fn receive(&self, receiver: &mut Receiver, bytes: u64) -> Result<HeldBlock> {
        let file = tokio::task::block_in_place(|| self.grid.files.create(&[bytes]));
        let mut file = file.with_context(|| format!("the relay cannot store an input of {}", show_size(bytes)))?;
        let block = receive_block(receiver, &[bytes], &mut file, None).await?;
        self.grid.update(|state| {
            state.catalog.add(file.keep(block.clone()));
            state.catalog.hold(block.id);
        });
        Ok(HeldBlock { grid: self.grid.clone(), block })
    }

    pub fn free_disk_bytes(&self) -> u64 {
        fs4::available_space(self.folder.blocks()).unwrap_or(0).saturating_sub(super::RESERVED_DISK_BYTES)
    }
}

impl HeldBlock {
    /// Whether it has been found damaged, and deleted.
    pub fn is_lost(&self) -> bool {
        self.grid.read(|state| state.catalog.get(self.block.id).is_none())
    }
}

impl Drop for HeldBlock {
    fn drop(&mut self) {
        self.grid.update(|state| state.catalog.drop_hold(self.block.id));
    }
}

fn damaged() -> anyhow::Error {
    anyhow!("a block was damaged on the relay's disk")
}
