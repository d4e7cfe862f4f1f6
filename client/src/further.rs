//! Keeping a link to each of the further grids in the roster, and to no other.

use crate::identity::Identity;
use crate::link::{Link, Setting};
use crate::steward::{GridKey, News};
use anyhow::Result;
use gleaner_channel::GridChange;
use gleaner_worker::Worker;
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinHandle;

pub struct FurtherGrids {
    home: Arc<Identity>,
    home_worker: Worker,
    setting: Setting,
    /// By id. It is held through each change, so that they come one by one.
    links: Mutex<BTreeMap<String, Running>>,
}

struct Running {
    identity: Arc<Identity>,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<()>>,
}

impl FurtherGrids {
    pub fn new(home: Arc<Identity>, home_worker: Worker, setting: Setting) -> Self {
        Self { home, home_worker, setting, links: Mutex::default() }
    }

    pub async fn change(&self, change: &GridChange) -> Result<()> {
        let links = self.links.lock().await;
        let changed = self.home.change_grids(change).await?;
        if let (GridChange::Add { .. }, Some(rejoined)) = (change, links.get(changed.id())) {
            rejoined.identity.changed.notify_waiters();
        }
        drop(links);
        self.follow_roster().await
    }

    pub async fn follow_roster(&self) -> Result<()> {
        let (mut links, steward) = (self.links.lock().await, &self.setting.steward);
        let roster = self.home.further_grids();
        let left: Vec<_> = links.extract_if(.., |id, _| roster.iter().all(|(name, _)| name.id() != id)).collect();
        self.end(left).await;
        steward.report(&GridKey::Home, News::Share(self.home.share())).await;
        for (name, identity) in roster {
            let (id, share) = (name.id().to_owned(), identity.share());
            let key = GridKey::Further(id.clone());
            if let Entry::Vacant(entry) = links.entry(id) {
                let (identity, worker) = (Arc::new(identity), self.home_worker.for_another_grid().await?);
                steward.report(&key, News::Added(name, worker.clone())).await;
                let (link, (stop, stopped)) =
                    (Link::new(self.setting.clone(), key.clone(), identity.clone(), worker), oneshot::channel());
                entry.insert(Running { identity, stop, task: tokio::spawn(link.keep(stopped)) });
            }
            steward.report(&key, News::Share(share)).await;
        }
        Ok(())
    }

    pub async fn stop(&self) {
        self.end(std::mem::take(&mut *self.links.lock().await).into_iter().collect()).await;
    }

    /// All at once, since each may wait a moment for its coordinator.
    async fn end(&self, links: Vec<(String, Running)>) {
        let stop = |(id, Running { stop, task, .. })| (id, stop.send(()), task);
        for (id, _, task) in links.into_iter().map(stop).collect::<Vec<_>>() {
            let _ = task.await;
            self.setting.steward.report(&GridKey::Further(id), News::Removed).await;
        }
    }
}
