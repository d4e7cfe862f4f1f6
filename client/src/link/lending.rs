//! Serving the grid that a relay runs for its sub-nets, for as long as the connection through that relay lasts.

use super::Link;
use crate::steward::News;
use anyhow::Result;
use gleaner_net::{Backoff, Connection, Credentials};
use std::convert::Infallible;
use std::time::{Duration, Instant};

/// A session that has lasted this long ends an outage.
const SOUND_TIME: Duration = Duration::from_secs(10);

impl Link {
    pub(super) async fn lend_to_relay(&self, connection: &Connection, credentials: &Credentials) -> Infallible {
        let Some(address) = connection.relay() else { return std::future::pending().await };
        let mut backoff = Backoff::default();
        loop {
            if let Ok(lending) = credentials.connect_to_relays_grid(address).await {
                let start = Instant::now();
                let Err(error) = self.lend_over(&lending).await;
                tracing::debug!("left the grid of the relay at {address}: {error:#}");
                lending.close();
                if start.elapsed() >= SOUND_TIME {
                    backoff = Backoff::default();
                }
            }
            backoff.wait().await;
        }
    }

    /// The next connection may go through another relay, whose jobs have the same numbers.
    pub(super) async fn stop_lending(&self) {
        let mut kept = self.relays_worker.lock().await;
        if let Some(worker) = kept.clone() {
            worker.leave().await;
            self.report(News::Lending(None)).await;
            *kept = None;
        }
    }

    async fn lend_over(&self, connection: &Connection) -> Result<Infallible> {
        let worker = match &mut *self.relays_worker.lock().await {
            Some(worker) => worker.clone(),
            none => none.insert(self.worker.for_same_grid()?).clone(),
        };
        self.report(News::Lending(Some((worker.clone(), connection.clone())))).await;
        worker.serve(connection).await
    }
}
