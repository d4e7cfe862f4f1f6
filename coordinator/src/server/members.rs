//! Who belongs to the grid, and the invites by which others can join.

use super::records::{Records, Table};
use anyhow::Result;
use gleaner_core::{Hash, MemberId, WorkerId};
use gleaner_net::Refusal;
use gleaner_net::enrolment::Membership;
use gleaner_net::protocol::Role;
use gleaner_scheduler::Change;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

const NAME_CHARACTERS_MAX: usize = 64;
/// The coordinator's own members, whose names nobody else gets.
const OWN_NAMES: [&str; 2] = ["admin", "coordinator"];

#[derive(Default)]
pub struct Members {
    members: BTreeMap<MemberId, Member>,
    by_certificate: HashMap<Hash, MemberId>,
    by_name: HashMap<String, MemberId>,
    /// By the hash of the secret, so that the stored state lets nobody in.
    invites: HashMap<Hash, Invitation>,
    pub unsaved: Vec<Change>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub id: MemberId,
    pub name: String,
    pub role: Role,
    certificate: Hash,
    /// The invite that it joined by.
    invite: Option<Hash>,
    pub revoked: bool,
    pub draining: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub role: Role,
    pub uses_left: u32,
    pub expiry_unix_ms: u64,
    pub name: Option<String>,
}

pub struct Applicant {
    pub secret: [u8; 16],
    pub certificate: Vec<u8>,
    pub wanted_name: String,
    pub as_worker: bool,
}

impl Member {
    pub fn is_coordinators_own(&self) -> bool {
        OWN_NAMES.contains(&&*self.name)
    }
}

impl Members {
    pub fn load(records: &Records) -> Result<Self> {
        let mut members = Self { invites: records.load(Table::Invites)?.into_iter().collect(), ..Self::default() };
        records.load::<MemberId, Member>(Table::Members)?.into_iter().for_each(|(_, member)| members.index(member));
        Ok(members)
    }

    pub fn all(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    /// The member with this certificate, if it is still welcome.
    pub fn admit(&self, certificate: Hash) -> Result<Member, Refusal> {
        match self.by_certificate.get(&certificate).map(|id| &self.members[id]) {
            Some(member) if !member.revoked => Ok(member.clone()),
            Some(Member { name, .. }) => {
                Err(Refusal::Forbidden(format!("{name} has been revoked; ask for a new invite")))
            }
            None => Err(Refusal::Forbidden("the coordinator does not know this identity; ask for a new invite".into())),
        }
    }

    pub fn name_of(&self, worker: WorkerId) -> String {
        self.members.get(&MemberId(worker.0)).map(|member| member.name.clone()).unwrap_or_default()
    }

    pub fn named(&self, name: &str) -> Result<Member, Refusal> {
        let member = self.by_name.get(&name.to_lowercase()).map(|id| self.members[id].clone());
        member.ok_or_else(|| Refusal::BadRequest(format!("nobody on this grid is named {name}; see `gleaner workers`")))
    }

    pub fn save(&mut self, member: Member) {
        self.unsaved.push(Table::Members.put(&member.id, &member));
        self.index(member);
    }

    pub fn add_invite(&mut self, secret: [u8; 16], invitation: Invitation) {
        let key = Hash::of(&secret);
        self.unsaved.push(Table::Invites.put(&key, &invitation));
        self.invites.insert(key, invitation);
    }

    /// A member that joins again with its key stays the same member, and so keeps its jobs.
    pub fn enrol(&mut self, applicant: Applicant, now_unix_ms: u64) -> Result<Membership, Refusal> {
        let refuse = |cause: &str| Err(Refusal::BadRequest(cause.into()));
        let key = Hash::of(&applicant.secret);
        let known = self.by_certificate.get(&Hash::of(&applicant.certificate)).map(|id| self.members[id].clone());
        match &known {
            Some(Member { name, revoked: true, invite, .. }) if *invite == Some(key) => {
                return refuse(&format!("{name} has been revoked; ask for a new invite"));
            }
            // The key may have been stolen, so the applicant must come back with another.
            Some(Member { name, revoked: true, .. }) => {
                return Err(Refusal::Forbidden(format!("{name} has been revoked")));
            }
            Some(Member { name, role, invite, .. }) if *invite == Some(key) => {
                return Ok(Membership { name: name.clone(), role: *role, certificate: applicant.certificate });
            }
            _ => {}
        }
        let Some(invitation) = self.invites.get_mut(&key) else {
            return refuse(
                "the coordinator does not know this invite; copy the whole line again, or ask for a new one",
            );
        };
        if invitation.expiry_unix_ms <= now_unix_ms {
            return refuse("the invite has expired; ask for a new one");
        }
        if invitation.uses_left == 0 {
            return refuse("the invite has been used up; ask for a new one, which --uses can make good for several");
        }
        match (invitation.role, applicant.as_worker) {
            (Role::Worker, false) => {
                return refuse("this invite is for a worker; to log in, ask for one made with --role submitter");
            }
            (Role::Submitter | Role::Admin, true) => {
                return refuse("this invite is for `gleaner login`; a PC needs one made with --role worker");
            }
            _ => {}
        }
        invitation.uses_left -= 1;
        self.unsaved.push(Table::Invites.put(&key, invitation));
        let (role, wanted_name) = (invitation.role, invitation.name.clone().unwrap_or(applicant.wanted_name));
        let (id, name) =
            known.map_or_else(|| (self.next_id(), self.free_name(&wanted_name)), |known| (known.id, known.name));
        Ok(self.add(id, name, role, applicant.certificate, Some(key)))
    }

    /// Replaces the certificate of one of the coordinator's own members.
    pub fn enrol_own(&mut self, name: &str, role: Role, certificate: Vec<u8>) -> Membership {
        let id = self.by_name.get(name).copied().unwrap_or(self.next_id());
        self.add(id, name.into(), role, certificate, None)
    }

    fn add(
        &mut self,
        id: MemberId,
        name: String,
        role: Role,
        certificate: Vec<u8>,
        invite: Option<Hash>,
    ) -> Membership {
        let draining = self.members.get(&id).is_some_and(|member| member.draining);
        self.save(Member {
            id,
            name: name.clone(),
            role,
            certificate: Hash::of(&certificate),
            invite,
            revoked: false,
            draining,
        });
        Membership { name, role, certificate }
    }

    fn next_id(&self) -> MemberId {
        MemberId(self.members.last_key_value().map_or(1, |(last, _)| last.0 + 1))
    }

    /// A name is safe to print and to type, and differs from all others in more than letter case.
    fn free_name(&self, wanted: &str) -> String {
        let tame =
            |character: char| if character.is_alphanumeric() || "._@".contains(character) { character } else { '-' };
        let tamed: String = wanted.chars().take(NAME_CHARACTERS_MAX).map(tame).collect();
        let base = Some(tamed.trim_matches('-')).filter(|base| !base.is_empty()).unwrap_or("unnamed");
        let is_free = |name: &String| {
            let name = name.to_lowercase();
            !self.by_name.contains_key(&name) && !OWN_NAMES.contains(&&*name)
        };
        [base.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{base}-{number}")))
            .find(is_free)
            .expect("endless")
    }

    fn index(&mut self, member: Member) {
        if let Some(old) = self.members.insert(member.id, member.clone()) {
            self.by_certificate.remove(&old.certificate);
        }
        self.by_certificate.insert(member.certificate, member.id);
        self.by_name.insert(member.name.to_lowercase(), member.id);
    }
}
