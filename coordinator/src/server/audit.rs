//! Who ran and changed what. An entry is made under the lock with its change, so one commit holds both.

mod command;
mod recording;
mod shelf;
#[cfg(test)]
mod tests;

pub use command::describe_command;
pub use recording::{Actor, invite_title, request_name};

use super::storage::records::{Records, Table};
use anyhow::Result;
use gleaner_net::audit::{AuditEntry, AuditPage, AuditQuery, Via};
use gleaner_net::protocol::Role;
use gleaner_scheduler::Change;
use recording::Tally;
use shelf::Shelf;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

/// Admins, submitters, PCs, refusals and the coordinator itself. None can take another's room.
const SHELF_BYTES: [usize; 5] = [16 << 20, 16 << 20, 4 << 20, 2 << 20, 2 << 20];
const PAGE_ENTRIES_DEFAULT: u32 = 100;
pub const PAGE_ENTRIES_MAX: u32 = 1000;
/// Well under a millisecond's worth.
const ENTRIES_PER_LOCK_MAX: usize = 5000;

pub struct Audit {
    entries: BTreeMap<u64, Arc<AuditEntry>>,
    shelves: [Shelf; 5],
    refusals: Tally<String>,
    downloads: Tally<(String, Via, String)>,
    pub unsaved: Vec<Change>,
}

#[derive(Clone, Copy)]
pub enum Action {
    Submit,
    Retry,
    Cancel,
    Forget,
    Expire,
    Download,
    Invite,
    Enrol,
    Apply,
    Copy,
    Approve,
    Reject,
    Revoke,
    Drain,
    Resume,
    Label,
    SetPolicy,
    Publish,
    Steer,
    CreateToken,
    RevokeToken,
    SignIn,
    SignOut,
    Backup,
    Refused,
}

impl Action {
    fn name(self) -> &'static str {
        match self {
            Self::Submit => "submit",
            Self::Retry => "retry",
            Self::Cancel => "cancel",
            Self::Forget => "forget",
            Self::Expire => "expire",
            Self::Download => "download",
            Self::Invite => "invite",
            Self::Enrol => "enrol",
            Self::Apply => "apply",
            Self::Copy => "copy",
            Self::Approve => "approve",
            Self::Reject => "reject",
            Self::Revoke => "revoke",
            Self::Drain => "drain",
            Self::Resume => "resume",
            Self::Label => "label",
            Self::SetPolicy => "set-policy",
            Self::Publish => "publish",
            Self::Steer => "steer",
            Self::CreateToken => "create-token",
            Self::RevokeToken => "revoke-token",
            Self::SignIn => "sign-in",
            Self::SignOut => "sign-out",
            Self::Backup => "backup",
            Self::Refused => "refused",
        }
    }
}

impl Audit {
    pub fn load(records: &Records) -> Result<Self> {
        let mut audit = Self::with_room(SHELF_BYTES);
        let mut entries = records.load::<u64, AuditEntry>(Table::Audit)?;
        entries.sort_unstable_by_key(|(id, _)| *id);
        entries.into_iter().for_each(|(_, entry)| audit.shelve(entry));
        Ok(audit)
    }

    fn with_room(shelf_bytes: [usize; 5]) -> Self {
        Self {
            entries: BTreeMap::new(),
            shelves: shelf_bytes.map(Shelf::new),
            refusals: Tally::default(),
            downloads: Tally::default(),
            unsaved: Vec::new(),
        }
    }

    /// Looks at one slice of the log, and adds what matches to the page. Returns whether another slice is wanted.
    pub fn read_into(&self, page: &mut AuditPage, query: &AuditQuery) -> bool {
        let limit = query.limit.unwrap_or(PAGE_ENTRIES_DEFAULT).clamp(1, PAGE_ENTRIES_MAX) as usize;
        let after = Bound::Excluded(page.next.unwrap_or(query.after));
        let (mut later, member) =
            (self.entries.range((after, Bound::Unbounded)), query.member.as_deref().map(str::to_lowercase));
        for (id, entry) in later.by_ref().take(ENTRIES_PER_LOCK_MAX) {
            page.next = Some(*id);
            let is_by = |name: &String| entry.member.to_lowercase() == *name;
            if entry.time_unix_ms >= query.since_unix_ms && member.as_ref().is_none_or(is_by) {
                page.entries.push(entry.clone());
            }
            if page.entries.len() == limit {
                break;
            }
        }
        page.next.take_if(|_| later.next().is_none());
        page.next.is_some() && page.entries.len() < limit
    }

    /// The newest entry is never dropped, so no number is used twice.
    fn next_id(&self) -> u64 {
        self.entries.last_key_value().map_or(1, |(id, _)| id + 1)
    }

    fn shelve(&mut self, entry: AuditEntry) {
        let (shelf, member) = match entry.role {
            _ if entry.action == Action::Refused.name() => (3, &*entry.member),
            Some(Role::Admin) => (0, &*entry.member),
            Some(Role::Submitter) => (1, &*entry.member),
            // Anyone can apply under ever new names, so PCs have no share each.
            Some(Role::Worker | Role::Relay) => (2, ""),
            None => (4, ""),
        };
        for id in self.shelves[shelf].add(format!("{member} {}", entry.action), &entry) {
            self.entries.remove(&id);
            self.unsaved.push(Table::Audit.delete(&id));
        }
        self.entries.insert(entry.id, Arc::new(entry));
    }
}
