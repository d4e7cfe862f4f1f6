//! Searching, sorting and paging the workers, away from the coordinator's lock.

use super::Worker;
use crate::server::workers::status::WorkerState;
use gleaner_net::protocol::WorkerStatus;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use utoipa::{IntoParams, ToSchema};

const WORKERS_DEFAULT: usize = 100;
const WORKERS_MAX: usize = 1000;

#[derive(Deserialize, IntoParams)]
pub struct WorkerFilter {
    /// Words that must each be part of its name, a label, its platform, its version or its reason, in any letter case.
    search: Option<String>,
    /// By default, any but `revoked`.
    #[param(inline)]
    state: Option<WorkerState>,
    /// By name by default, and among equals.
    #[param(inline)]
    sort: Option<WorkerOrder>,
    descending: Option<bool>,
    offset: Option<usize>,
    /// 100 by default, and at most 1,000.
    limit: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum WorkerOrder {
    Name,
    State,
    Cores,
    Memory,
    Version,
    Tasks,
}

#[derive(Serialize, ToSchema)]
pub struct WorkerPage {
    workers: Vec<Worker>,
    /// On all pages.
    matching: usize,
    /// Of those that match the search, whichever state was asked for.
    counts: BTreeMap<WorkerState, u64>,
}

impl WorkerFilter {
    pub(super) fn page(self, mut workers: Vec<Worker>) -> WorkerPage {
        let search = self.search.unwrap_or_default().to_lowercase();
        let words: BTreeSet<&str> = search.split_whitespace().collect();
        workers.retain(|worker| words.iter().all(|word| worker.mentions(word)));
        let mut counts = BTreeMap::from(WorkerState::ALL.map(|state| (state, 0)));
        workers.iter().for_each(|worker| *counts.entry(worker.state).or_default() += 1);
        workers.retain(|worker| self.state.map_or(worker.state != WorkerState::Revoked, |it| worker.state == it));

        let order = self.sort.unwrap_or(WorkerOrder::Name);
        workers.sort_by_cached_key(|worker| natural_key(&worker.status.name));
        match self.descending {
            Some(true) => workers.sort_by_cached_key(|worker| Reverse(order.key(worker))),
            _ => workers.sort_by_cached_key(|worker| order.key(worker)),
        }
        let (matching, limit) = (workers.len(), self.limit.unwrap_or(WORKERS_DEFAULT).min(WORKERS_MAX));
        WorkerPage {
            workers: workers.into_iter().skip(self.offset.unwrap_or(0)).take(limit).collect(),
            matching,
            counts,
        }
    }
}

impl Worker {
    fn mentions(&self, word: &str) -> bool {
        let WorkerStatus { name, platform, version, reason, labels, .. } = &self.status;
        [name, platform]
            .into_iter()
            .chain(version)
            .chain(reason)
            .chain(labels)
            .any(|it| it.to_lowercase().contains(word))
    }
}

impl WorkerOrder {
    fn key(self, Worker { status, core_use, state, .. }: &Worker) -> (u64, u64, String) {
        match self {
            Self::Name => (0, 0, natural_key(&status.name)),
            Self::State => (*state as u64, 0, String::new()),
            Self::Cores => (core_use.total(), 0, String::new()),
            Self::Memory => (status.memory_bytes, 0, String::new()),
            Self::Version => (0, 0, natural_key(status.version.as_deref().unwrap_or_default())),
            Self::Tasks => (status.tasks_running, status.tasks_finished, String::new()),
        }
    }
}

/// Puts `pc9` before `PC10`, by writing each number's length before it.
fn natural_key(text: &str) -> String {
    let (text, mut key) = (text.to_lowercase(), String::new());
    let mut rest = &text[..];
    while let Some(start) = rest.find(|it: char| it.is_ascii_digit()) {
        let digits = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        key += &rest[..start];
        key.push(char::from(b'0' + digits.min(9) as u8));
        key += &rest[start..start + digits];
        rest = &rest[start + digits..];
    }
    key + rest
}
