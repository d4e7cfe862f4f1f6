//! Who belongs to the grid.

mod joining;
#[cfg(test)]
mod tests;

use super::storage::records::{Records, Table};
use anyhow::Result;
use gleaner_core::{Hash, MemberId, ReleaseKey, ReleaseName, WorkerId};
use gleaner_net::Refusal;
use gleaner_net::protocol::Role;
use gleaner_scheduler::Change;
pub use joining::{Applicant, Invitation};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

const NAME_CHARACTERS_MAX: usize = 64;
/// The coordinator's own members, whose names nobody else gets.
const OWN_NAMES: [&str; 2] = ["admin", "coordinator"];

#[derive(Default)]
pub struct Members {
    members: BTreeMap<MemberId, Arc<Member>>,
    by_certificate: HashMap<Hash, MemberId>,
    by_name: HashMap<String, MemberId>,
    /// By the hash of the secret, so that the stored state lets nobody in.
    invites: HashMap<Hash, Invitation>,
    unapproved: usize,
    /// Numbers up to this may belong to members whose records are lost.
    pub passed_over: u64,
    pub unsaved: Vec<Change>,
    /// Since the history last looked.
    pub changed: BTreeSet<MemberId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub id: MemberId,
    pub name: String,
    pub role: Role,
    /// Those that a later one has replaced. Only a copy of the member's disk can still have them.
    pub retired_certificates: Vec<Hash>,
    /// The one in use, and then any that have been issued since.
    pub certificates: Vec<Hash>,
    pub certified_unix_ms: u64,
    /// The invite that it joined by.
    pub invite: Option<Hash>,
    pub copy_of: Option<MemberId>,
    /// How it came, for as long as it awaits approval.
    pub unapproved: Option<String>,
    pub revoked: bool,
    pub draining: bool,
    /// Those that an administrator has given it.
    pub labels: BTreeSet<String>,
    pub hardware: Option<Hash>,
    /// What its client last said that it runs, and whose releases it takes.
    pub release: Option<ReleaseName>,
    pub trusted_key: Option<ReleaseKey>,
}

impl Member {
    pub fn is_coordinators_own(&self) -> bool {
        OWN_NAMES.contains(&&*self.name)
    }

    pub fn is_current(&self, certificate: Hash) -> bool {
        self.certificates.contains(&certificate)
    }

    pub fn is_approved(&self) -> bool {
        self.unapproved.is_none() && !self.revoked
    }

    pub fn sees_jobs_of(&self, submitter: MemberId) -> bool {
        submitter == self.id || self.role == Role::Admin
    }

    pub fn lacks_role(&self) -> Refusal {
        Refusal::Forbidden(format!("{} has the role {}, which may not do that", self.name, self.role))
    }

    pub fn awaits_approval(&self) -> bool {
        self.unapproved.is_some() && !self.revoked
    }
}

impl Members {
    pub fn load(records: &Records) -> Result<Self> {
        let mut members = Self { invites: records.load(Table::Invites)?.into_iter().collect(), ..Self::default() };
        records.load::<MemberId, Member>(Table::Members)?.into_iter().for_each(|(_, member)| members.index(member));
        Ok(members)
    }

    pub fn all(&self) -> impl Iterator<Item = &Member> {
        self.members.values().map(Arc::as_ref)
    }

    pub fn starting_at(&self, first: MemberId) -> impl Iterator<Item = &Member> {
        self.members.range(first..).map(|(_, member)| member.as_ref())
    }

    /// Even one that has been revoked.
    pub fn holder_of(&self, certificate: Hash) -> Option<&Member> {
        self.by_certificate.get(&certificate).map(|id| &*self.members[id])
    }

    /// The member that has or had this certificate, unless it has been revoked.
    pub fn admit(&self, certificate: Hash) -> Result<Arc<Member>, Refusal> {
        match self.by_certificate.get(&certificate).map(|id| &self.members[id]) {
            Some(member) if !member.revoked => Ok(member.clone()),
            Some(member) => Err(Refusal::Forbidden(format!("{} has been revoked; ask for a new invite", member.name))),
            None => Err(Refusal::Forbidden("the coordinator does not know this identity; ask for a new invite".into())),
        }
    }

    pub fn with_web_access(&self, id: MemberId) -> Option<Arc<Member>> {
        self.members.get(&id).filter(|member| member.is_approved() && member.role.is_person()).cloned()
    }

    /// The first use of a new certificate shows that it has been kept, and so retires the earlier ones.
    pub fn note_use(&mut self, certificate: Hash, now_unix_ms: u64) -> Result<(), Refusal> {
        let member = self.admit(certificate)?;
        if let Some(place @ 1..) = member.certificates.iter().position(|known| *known == certificate) {
            let mut member = Member { certified_unix_ms: now_unix_ms, ..Member::clone(&member) };
            member.certificates.remove(place);
            member.retired_certificates.extend(std::mem::replace(&mut member.certificates, vec![certificate]));
            self.save(member);
        }
        Ok(())
    }

    pub fn name_of(&self, worker: WorkerId) -> String {
        self.members.get(&MemberId(worker.0)).map(|member| member.name.clone()).unwrap_or_default()
    }

    pub fn named(&self, name: &str) -> Result<Member, Refusal> {
        let member = self.by_name.get(&name.to_lowercase()).map(|id| Member::clone(&self.members[id]));
        member.ok_or_else(|| Refusal::BadRequest(format!("nobody on this grid is named {name}; see `gleaner workers`")))
    }

    /// The workers that match any of the patterns, in which `*` stands for any characters. Each must match some.
    pub fn workers_like(&self, patterns: &[String]) -> Result<Vec<Member>, Refusal> {
        let mut found = BTreeMap::new();
        for pattern in patterns {
            let matching: Vec<Member> = match glob::Pattern::new(&pattern.to_lowercase()) {
                Ok(glob) if pattern.contains('*') => {
                    let names = self.by_name.iter().filter(|(name, _)| glob.matches(name));
                    names.map(|(_, id)| Member::clone(&self.members[id])).collect()
                }
                _ => vec![self.named(pattern)?],
            };
            let workers: Vec<_> = matching.into_iter().filter(|member| member.role == Role::Worker).collect();
            if workers.is_empty() && pattern != "*" {
                return Err(Refusal::BadRequest(format!("no worker is named {pattern}; see `gleaner workers`")));
            }
            found.extend(workers.into_iter().map(|member| (member.id, member)));
        }
        Ok(found.into_values().collect())
    }

    pub fn save(&mut self, member: Member) {
        if self.members.get(&member.id).is_none_or(|old| **old != member) {
            self.unsaved.push(Table::Members.put(&member.id, &member));
            self.index(member);
        }
    }

    /// It differs from all others in more than letter case.
    fn free_name(&self, wanted: &str) -> String {
        let base = tamed_name(wanted);
        let numbered = |number: usize| if number == 1 { base.clone() } else { format!("{base}-{number}") };
        let is_free = |number| {
            let name = numbered(number).to_lowercase();
            !self.by_name.contains_key(&name) && !OWN_NAMES.contains(&&*name)
        };
        // By doubling and then halving, since a whole site's clones may want one name.
        let (mut taken, mut free) = (0, 1);
        while !is_free(free) {
            (taken, free) = (free, 2 * free);
        }
        while free - taken > 1 {
            let middle = taken.midpoint(free);
            if is_free(middle) { free = middle } else { taken = middle }
        }
        numbered(free)
    }

    fn index(&mut self, member: Member) {
        let member = Arc::new(member);
        self.changed.insert(member.id);
        if let Some(old) = self.members.insert(member.id, member.clone()) {
            old.certificates.iter().for_each(|certificate| _ = self.by_certificate.remove(certificate));
            self.by_name.remove(&old.name.to_lowercase());
            self.unapproved -= usize::from(old.awaits_approval());
        }
        self.unapproved += usize::from(member.awaits_approval());
        let certificates = member.retired_certificates.iter().chain(&member.certificates);
        self.by_certificate.extend(certificates.map(|certificate| (*certificate, member.id)));
        self.by_name.insert(member.name.to_lowercase(), member.id);
    }
}

/// Safe to print and to type.
fn tamed_name(wanted: &str) -> String {
    let tame = |character: char| if character.is_alphanumeric() || "._@".contains(character) { character } else { '-' };
    let tamed: String = wanted.chars().take(NAME_CHARACTERS_MAX).map(tame).collect();
    Some(tamed.trim_matches('-')).filter(|name| !name.is_empty()).unwrap_or("unnamed").into()
}
