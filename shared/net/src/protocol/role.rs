//! What each kind of member may ask.

use super::Request;
use serde::{Deserialize, Serialize};
use std::fmt;
use utoipa::ToSchema;

/// Enrolment uses it too, so variants are only ever added at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Worker,
    Submitter,
    Admin,
    Relay,
}

impl Role {
    pub fn is_person(self) -> bool {
        matches!(self, Self::Submitter | Self::Admin)
    }

    pub fn may(self, request: &Request) -> bool {
        use Request::*;
        match request {
            Upkeep(_) | Checkpoint { .. } => self == Self::Worker,
            // A relay's own tasks are sub-nets.
            Work(_) | FetchInputs { .. } | Deliver { .. } | Leave(_) => !self.is_person(),
            Relay(_) => self == Self::Relay,
            ReportDamage(_) => true,
            Upload(_) | Submit(_) | Tell(..) | Cancel(_) | Forget(_) | Fetched { .. } => self.is_person(),
            Jobs | Watch(_) | Describe { .. } | Report(_) | Workers | Relays => self.is_person(),
            FetchResult { .. } | FetchTasks { .. } | LiveOutput(_) => self.is_person(),
            SignIn | CreateToken { .. } | Tokens | RevokeToken(_) => self.is_person(),
            Invite { .. } | WithdrawInvites | Decide { .. } | Revoke { .. } => self == Self::Admin,
            Drain { .. } | Label { .. } | Policy | SetPolicy(_) => self == Self::Admin,
            Publish { .. } | Releases | Steer(..) | Audit(_) | Snapshot => self == Self::Admin,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Worker => "worker",
            Self::Submitter => "submitter",
            Self::Admin => "admin",
            Self::Relay => "relay",
        })
    }
}
