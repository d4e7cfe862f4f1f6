//! A relay as a worker of its coordinator, which takes whole sub-nets and runs them on a grid of its own.

mod attempt;
mod inputs;
mod session;

use super::guests::Guests;
use crate::server::RelayGrid;
use anyhow::Result;
use gleaner_core::{CoreNumbers, Hash};
use gleaner_net::Connection;
use gleaner_worker::Conversation;
use inputs::Inputs;
use std::path::PathBuf;
use std::sync::Arc;

/// It outlives any one connection.
#[derive(Clone)]
pub struct SubNets {
    grid: Arc<RelayGrid>,
    inputs: Arc<Inputs>,
    /// Each sub-net is shown as a core in its job's timeline.
    lanes: Arc<CoreNumbers>,
    conversation: Arc<Conversation>,
}

impl SubNets {
    /// Up to `kept_bytes` of inputs stay for later firings. The future ends only if `folder` cannot be written.
    pub fn start(folder: PathBuf, kept_bytes: u64) -> Result<(Self, impl Future<Output = anyhow::Error>)> {
        let ((grid, fault), (lanes, conversation)) = (RelayGrid::start(folder)?, Default::default());
        Ok((Self { grid: grid.into(), inputs: Inputs::new(kept_bytes).into(), lanes, conversation }, fault))
    }

    /// A PC works for the relay's grid for as long as it is a guest that the coordinator trusts.
    pub async fn borrow(&self, connection: &Connection, certificate: Hash, guests: &Guests) {
        let Some((name, departure)) = guests.approved(certificate) else { return };
        tokio::select! {
            () = self.grid.serve_pc(connection, certificate, &name) => {}
            () = departure => {}
        }
    }
}
