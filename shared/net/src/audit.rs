//! The audit log, as an admin reads it.

use crate::protocol::Role;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::ToSchema;

/// It is stored in this form. The field names are those of `--json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    /// Later entries have higher numbers.
    pub id: u64,
    pub time_unix_ms: u64,
    pub member: String,
    /// This and the address are null for what the coordinator did by itself.
    pub role: Option<Role>,
    pub address: Option<String>,
    pub via: Via,
    pub action: String,
    /// What was acted on.
    pub subject: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    CommandLine,
    Web,
    Client,
    Coordinator,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditQuery {
    /// The `next` of the page before.
    pub after: u64,
    pub since_unix_ms: u64,
    pub member: Option<String>,
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    /// Oldest first.
    pub entries: Vec<Arc<AuditEntry>>,
    /// If there may be more, ask again with this as `after`.
    pub next: Option<u64>,
}

impl Via {
    pub fn name(self) -> &'static str {
        match self {
            Self::CommandLine => "command-line",
            Self::Web => "web",
            Self::Client => "client",
            Self::Coordinator => "coordinator",
        }
    }
}
