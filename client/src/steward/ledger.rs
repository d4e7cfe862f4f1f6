//! What outlasts a restart: the users' wishes, the home grid's terms, and what this PC has contributed.

use super::Terms;
use crate::owner::Wishes;
use gleaner_channel::Contribution;
use gleaner_core::write_private_file;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

const SAVE_INTERVAL: Duration = Duration::from_mins(1);

/// It is JSON, and each field has a default, because a rollback gives it to an older release.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub wishes: Wishes,
    pub contributed: Contribution,
    pub home_terms: Terms,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    next_save: Duration,
    #[serde(skip)]
    is_unsaved: bool,
}

impl Ledger {
    pub fn load(folder: &Path) -> Self {
        let path = folder.join("ledger.json");
        let read = std::fs::read(&path).ok().map(|bytes| serde_json::from_slice(&bytes)).transpose();
        let read =
            read.inspect_err(|error| tracing::warn!("{} is damaged, and starts afresh: {error}", path.display()));
        Self { path, ..read.ok().flatten().unwrap_or_default() }
    }

    pub fn credit(&mut self, tasks: u64, cpu_time: Duration) {
        self.contributed.tasks += tasks;
        self.contributed.core_seconds += cpu_time.as_secs_f64();
        self.is_unsaved |= tasks > 0 || !cpu_time.is_zero();
    }

    pub fn keep_home_terms(&mut self, terms: Terms) {
        if self.home_terms != terms {
            (self.home_terms, self.is_unsaved, self.next_save) = (terms, true, Duration::ZERO);
        }
    }

    /// Syncing is slow, so this comes after the tasks have been dealt with.
    pub fn save_if_due(&mut self, now: Duration) {
        if self.is_unsaved && now >= self.next_save {
            self.next_save = now + SAVE_INTERVAL;
            self.save();
        }
    }

    /// A full disk must not stop a pause from taking effect.
    pub fn save(&mut self) {
        self.is_unsaved = false;
        let written =
            serde_json::to_vec(self).map_err(Into::into).and_then(|json| write_private_file(&self.path, &json));
        let _ = written.inspect_err(|error| tracing::warn!("{error:#}"));
    }
}
