//! The ways to a certificate: an invite, an application, renewal, and being found to be a copy.

use super::{Member, Members, tamed_name};
use crate::server::storage::records::Table;
use gleaner_core::{Hash, MemberId};
use gleaner_net::Refusal;
use gleaner_net::enrolment::{Joiner, Membership};
use gleaner_net::protocol::Role;
use serde::{Deserialize, Serialize};

/// Anyone who can reach the coordinator can apply.
const UNAPPROVED_MAX: usize = 20_000;
const INVITES_MAX: usize = 100_000;
/// A client that cannot keep its new key asks for another.
const CERTIFICATES_UNUSED_MAX: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub role: Role,
    pub uses_left: u32,
    pub expiry_unix_ms: u64,
    pub name: Option<String>,
}

pub struct Applicant {
    pub certificate: Vec<u8>,
    pub wanted_name: String,
    /// Where it connects from.
    pub origin: String,
    pub now_unix_ms: u64,
}

impl Invitation {
    fn is_open(&self, now_unix_ms: u64) -> bool {
        self.uses_left > 0 && now_unix_ms < self.expiry_unix_ms
    }
}

impl Members {
    pub fn add_invite(&mut self, secret: [u8; 16], invitation: Invitation, now_unix_ms: u64) -> Result<(), Refusal> {
        if self.invites.len() >= INVITES_MAX {
            let dead = self.invites.extract_if(|_, old| !old.is_open(now_unix_ms));
            self.unsaved.extend(dead.map(|(key, _)| Table::Invites.delete(&key)));
        }
        if self.invites.len() >= INVITES_MAX {
            return Err(Refusal::Forbidden(format!("{INVITES_MAX} invites are open; --uses makes one good for many")));
        }
        let key = Hash::of(&secret);
        self.unsaved.push(Table::Invites.put(&key, &invitation));
        self.invites.insert(key, invitation);
        Ok(())
    }

    /// Deletes them all, so that setting the clock back revives none. Returns how many were open.
    pub fn withdraw_invites(&mut self, now_unix_ms: u64) -> u64 {
        let open = self.invites.values().filter(|invitation| invitation.is_open(now_unix_ms)).count();
        self.unsaved.extend(self.invites.drain().map(|(key, _)| Table::Invites.delete(&key)));
        open as u64
    }

    /// A member that joins again with its key stays the same member, and so keeps its jobs.
    pub fn enrol(&mut self, applicant: Applicant, secret: [u8; 16], joiner: Joiner) -> Result<Membership, Refusal> {
        let (key, known) = (Hash::of(&secret), self.owner_of(&applicant));
        match &known {
            Some(Member { name, revoked: true, invite, .. }) if *invite == Some(key) => {
                return Err(Refusal::BadRequest(format!("{name} has been revoked; ask for a new invite")));
            }
            // The key may have been stolen, so the applicant must come back with another.
            Some(member) if member.revoked || !member.is_current(Hash::of(&applicant.certificate)) => {
                return Err(Refusal::Forbidden(format!("this key of {} is no longer good", member.name)));
            }
            Some(member) if member.invite == Some(key) && member.unapproved.is_none() => {
                return Ok(membership(member, applicant));
            }
            _ => {}
        }
        let (role, name) = self.use_invite(key, joiner, applicant.now_unix_ms)?;
        let wanted_name = name.as_ref().unwrap_or(&applicant.wanted_name);
        // Workflows name their relay, so its successor needs the same name.
        if let Ok(former @ Member { role: Role::Relay, revoked: true, .. }) = self.named(&tamed_name(wanted_name))
            && role == Role::Relay
        {
            self.save(Member { name: self.free_name(&format!("{}-revoked", former.name)), ..former });
        }
        let member = known.unwrap_or_else(|| self.newcomer(wanted_name, &applicant));
        Ok(self.welcome(Member { role, invite: Some(key), unapproved: None, ..member }, applicant))
    }

    /// For a PC with no secret.
    pub fn apply(&mut self, applicant: Applicant) -> Result<Membership, Refusal> {
        self.require_new_key(&applicant)?;
        let member = self.awaiting_approval(format!("it asked to join from {}", applicant.origin), &applicant)?;
        Ok(self.welcome(member, applicant))
    }

    /// What an earlier request for this key gave, if its answer was lost.
    pub fn rekeyed_before(&self, member: &Member, applicant: &Applicant) -> Option<Membership> {
        let owner =
            self.owner_of(applicant).filter(|owner| owner.id == member.id || owner.copy_of == Some(member.id))?;
        Some(Membership { name: owner.name, role: owner.role, certificate: applicant.certificate.clone() })
    }

    /// The old certificate stays good until the new one is used.
    pub fn renew(&mut self, member: &Member, applicant: Applicant) -> Result<Membership, Refusal> {
        self.require_new_key(&applicant)?;
        let mut member = member.clone();
        if member.certificates.len() > CERTIFICATES_UNUSED_MAX {
            member.certificates.remove(1);
        }
        member.certificates.push(Hash::of(&applicant.certificate));
        Ok(self.welcome(member, applicant))
    }

    /// A copy counts as a use of its original's invite. If that is spent, an administrator has to approve it.
    pub fn split(&mut self, original: &Member, applicant: Applicant) -> Result<Membership, Refusal> {
        self.require_new_key(&applicant)?;
        let invite = original.invite.filter(|_| original.unapproved.is_none());
        let member = match invite.is_some_and(|key| self.use_invite(key, Joiner::Worker, applicant.now_unix_ms).is_ok())
        {
            true => self.newcomer(&applicant.wanted_name, &applicant),
            false => self
                .awaiting_approval(format!("it is a copy of {}, at {}", original.name, applicant.origin), &applicant)?,
        };
        Ok(self.welcome(
            Member { invite, copy_of: Some(original.id), labels: original.labels.clone(), ..member },
            applicant,
        ))
    }

    /// Replaces the certificate of one of the coordinator's own members.
    pub fn enrol_own(&mut self, role: Role, applicant: Applicant) -> Membership {
        let fresh = Member { name: applicant.wanted_name.clone(), role, ..self.newcomer("", &applicant) };
        let member = match self.named(&fresh.name) {
            Ok(known) => Member { certificates: fresh.certificates, ..known },
            Err(_) => fresh,
        };
        self.welcome(member, applicant)
    }

    /// For a relay's grid, whose workers the coordinator has approved and named.
    pub fn enrol_vouched(&mut self, name: &str, certificate: Hash, now_unix_ms: u64) {
        let (wanted_name, origin) = Default::default();
        let newcomer = |_| self.newcomer("", &Applicant { certificate: Vec::new(), wanted_name, origin, now_unix_ms });
        let member = self.named(name).unwrap_or_else(newcomer);
        self.save(Member { name: name.into(), certificates: vec![certificate], ..member });
    }

    /// The role that enrolling would give whoever has this certificate.
    pub fn judge_invite(&self, secret: [u8; 16], certificate: Option<Hash>, now_unix_ms: u64) -> Result<Role, Refusal> {
        let key = Hash::of(&secret);
        let holder = certificate.and_then(|it| self.holder_of(it).filter(|member| member.is_current(it)));
        match holder.filter(|member| member.invite == Some(key)) {
            Some(member) if member.unapproved.is_none() || member.revoked => {
                self.admit(member.certificates[0]).map(|member| member.role)
            }
            _ => self.usable_invite(key, now_unix_ms).map(|invitation| invitation.role),
        }
    }

    fn usable_invite(&self, key: Hash, now_unix_ms: u64) -> Result<&Invitation, Refusal> {
        let refuse = |cause: &str| Err(Refusal::BadRequest(cause.into()));
        let Some(invitation) = self.invites.get(&key) else {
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
        Ok(invitation)
    }

    /// Returns its role and name.
    fn use_invite(&mut self, key: Hash, joiner: Joiner, now_unix_ms: u64) -> Result<(Role, Option<String>), Refusal> {
        let (meant_for, name) = match self.usable_invite(key, now_unix_ms)?.role {
            Role::Worker => (Joiner::Worker, "a worker"),
            Role::Relay => (Joiner::Relay, "`gleaner relay`"),
            Role::Submitter | Role::Admin => (Joiner::Person, "`gleaner login`"),
        };
        let remedy = match joiner {
            Joiner::Person => "to log in, ask for one made with --role submitter",
            Joiner::Worker => "a PC needs one made with --role worker",
            Joiner::Relay => "a relay needs one made with --role relay",
        };
        if joiner != meant_for {
            return Err(Refusal::BadRequest(format!("this invite is for {name}; {remedy}")));
        }
        let invitation = self.invites.get_mut(&key).expect("it is usable");
        invitation.uses_left -= 1;
        self.unsaved.push(Table::Invites.put(&key, invitation));
        Ok((invitation.role, invitation.name.clone()))
    }

    fn owner_of(&self, applicant: &Applicant) -> Option<Member> {
        self.holder_of(Hash::of(&applicant.certificate)).cloned()
    }

    /// Otherwise one member could take over another's certificate by naming its public key.
    fn require_new_key(&self, applicant: &Applicant) -> Result<(), Refusal> {
        self.owner_of(applicant).map_or(Ok(()), |_| Err(Refusal::Forbidden("this key has been used before".into())))
    }

    fn awaiting_approval(&self, how_it_came: String, applicant: &Applicant) -> Result<Member, Refusal> {
        if self.unapproved >= UNAPPROVED_MAX {
            return Err(Refusal::Unable(format!("{UNAPPROVED_MAX} PCs are awaiting approval already")));
        }
        Ok(Member { unapproved: Some(how_it_came), ..self.newcomer(&applicant.wanted_name, applicant) })
    }

    fn newcomer(&self, wanted_name: &str, applicant: &Applicant) -> Member {
        Member {
            id: MemberId(self.members.last_key_value().map_or(0, |(last, _)| last.0).max(self.passed_over) + 1),
            name: self.free_name(wanted_name),
            role: Role::Worker,
            retired_certificates: Vec::new(),
            certificates: vec![Hash::of(&applicant.certificate)],
            certified_unix_ms: applicant.now_unix_ms,
            invite: None,
            copy_of: None,
            unapproved: None,
            revoked: false,
            draining: false,
            labels: Default::default(),
            hardware: None,
            release: None,
            trusted_key: None,
        }
    }

    fn welcome(&mut self, member: Member, applicant: Applicant) -> Membership {
        let membership = membership(&member, applicant);
        self.save(member);
        membership
    }
}

fn membership(member: &Member, applicant: Applicant) -> Membership {
    Membership { name: member.name.clone(), role: member.role, certificate: applicant.certificate }
}
