//! What a worker has, what a job asks for, and how its tasks are to be treated.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capacity {
    pub cores: u16,
    /// Those of its cores that go to another grid for now.
    pub cores_elsewhere: u16,
    /// Built-in tasks held beyond the cores, so that transfers overlap computing.
    pub prefetch: u16,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub gpus: u16,
    /// `OS-ARCH`, such as `linux-x86_64`.
    pub platform: String,
    /// In lower case.
    pub labels: BTreeSet<String>,
    /// False if it has no working sandbox.
    pub runs_programs: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub needs: Needs,
    /// Orders one user's jobs; higher goes first.
    pub priority: i32,
    /// Further tries for a program that fails. By default it gets one, if another worker can give it.
    pub retries: Option<u32>,
    /// A result counts only when two workers agree on it.
    pub verify: bool,
}

/// What a task needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    pub cores: u16,
    /// By default, its cores' share of the worker's memory.
    pub memory_bytes: Option<u64>,
    pub gpus: u16,
    pub labels: BTreeSet<String>,
    /// Any one of them will do. Each is an OS or an `OS-ARCH`, and none at all means anywhere.
    pub platforms: Vec<String>,
    pub runs_programs: bool,
}

/// The part of a worker that one attempt takes up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub cores: u16,
    pub memory_bytes: u64,
    pub gpus: u16,
}

impl Default for Needs {
    fn default() -> Self {
        Self {
            cores: 1,
            memory_bytes: None,
            gpus: 0,
            labels: BTreeSet::new(),
            platforms: Vec::new(),
            runs_programs: false,
        }
    }
}

impl Capacity {
    /// Its OS and architecture count as labels too, with or without `os=` and `arch=`.
    pub fn has_label(&self, label: &str) -> bool {
        let (os, arch) = self.platform.split_once('-').unwrap_or_default();
        let is = |key: &str, value: &str| label.strip_prefix(key).unwrap_or(label) == value;
        self.labels.contains(label) || is("os=", os) || is("arch=", arch) || label == self.platform
    }

    pub fn share(&self, needs: &Needs) -> Share {
        let by_cores = self.memory_bytes / u64::from(self.cores.max(1)) * u64::from(needs.cores);
        Share { cores: needs.cores, memory_bytes: needs.memory_bytes.unwrap_or(by_cores), gpus: needs.gpus }
    }
}

/// The form in which labels are compared, wherever they were written.
pub fn plain_label(text: &str) -> String {
    text.trim().to_lowercase()
}

/// Whether `platform` is the wanted OS or `OS-ARCH`.
pub fn is_platform(platform: &str, wanted: &str) -> bool {
    platform.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}
