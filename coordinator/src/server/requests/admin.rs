//! Managing members, and the policy that they follow.

use super::caller::Caller;
use crate::server::audit::{Action, invite_title};
use crate::server::members::{Invitation, Member};
use crate::server::printable::printable;
use crate::server::storage::records::Table;
use crate::server::workers::claims::LABELS_MAX;
use anyhow::{Result, ensure};
use gleaner_net::protocol::{Role, WorkerStatus};
use gleaner_net::{Refusal, random_bytes};
use gleaner_policy::Policy;
use std::collections::BTreeSet;
use std::time::Duration;

const LABEL_BYTES_MAX: usize = 64;

impl Caller {
    pub fn workers(&self) -> Vec<WorkerStatus> {
        self.grid.map_workers(|state, member| state.sight(member).status(member))
    }

    pub fn drain(&self, patterns: &[String], draining: bool) -> Result<()> {
        self.grid.update(|state| {
            let mut members = state.members.workers_like(patterns)?;
            members.retain(|member| !member.revoked);
            let revoked = || format!("{} has been revoked; it needs a new invite", patterns.join(", "));
            ensure!(!members.is_empty(), Refusal::BadRequest(revoked()));
            let action = if draining { Action::Drain } else { Action::Resume };
            state.audit.record_for_all(&self.actor(), action, &names_of(&members), "");
            for member in members {
                state.scheduler.set_draining(member.id.into(), draining);
                self.grid.notices.tell(member.id);
                state.members.save(Member { draining, ..member });
            }
            Ok(())
        })
    }

    /// Revokes all of them or none. Returns the copies that were made of them, which stay.
    pub fn revoke(&self, names: &[String]) -> Result<Vec<String>> {
        let originals = self.grid.update(|state| {
            let members: Vec<Member> = names.iter().map(|name| state.members.named(name)).collect::<Result<_, _>>()?;
            for member in &members {
                let refuse = |cause: &str| Refusal::BadRequest(format!("{} cannot be revoked: {cause}", member.name));
                ensure!(!member.is_coordinators_own(), refuse("it is part of the coordinator"));
                ensure!(member.id != self.member.id, refuse("that is you"));
            }
            state.audit.record_for_all(&self.actor(), Action::Revoke, &names_of(&members), "");
            let originals: BTreeSet<_> = members.iter().map(|member| Some(member.id)).collect();
            for member in members {
                state.dismiss(member.id.into());
                if member.role == Role::Relay {
                    state.scheduler.relay_revoked(&member.name);
                }
                state.members.save(Member { revoked: true, ..member });
            }
            Ok(originals)
        })?;
        self.grid.revocations.send_modify(|count| *count += 1);
        let is_copy = |other: &Member| originals.contains(&other.copy_of) && !other.revoked;
        Ok(self.grid.find_members(|_, other| is_copy(other).then(|| other.name.clone())))
    }

    /// Returns those of the workers that were awaiting approval.
    pub fn decide(&self, patterns: &[String], approves: bool) -> Result<Vec<String>> {
        let names: Vec<String> = self.grid.update(|state| {
            let waiting = state.members.workers_like(patterns)?.into_iter().filter(Member::awaits_approval);
            let decide = |member: Member| {
                let (name, unapproved) = (member.name.clone(), member.unapproved.clone().filter(|_| !approves));
                self.grid.notices.tell(member.id);
                state.members.save(Member { unapproved, revoked: !approves, ..member });
                name
            };
            let names: Vec<String> = waiting.map(decide).collect();
            let action = if approves { Action::Approve } else { Action::Reject };
            state.audit.record_for_all(&self.actor(), action, &names, "");
            anyhow::Ok(names)
        })?;
        self.grid.revocations.send_modify(|count| *count += 1);
        Ok(names)
    }

    pub fn label(&self, patterns: &[String], added: &BTreeSet<String>, removed: &BTreeSet<String>) -> Result<()> {
        self.grid.update(|state| {
            let members = state.members.workers_like(patterns)?;
            if let Some(label) = removed.iter().find(|label| !members.iter().any(|it| it.labels.contains(*label))) {
                let cause =
                    format!("no such worker was given the label {label}; one in a PC's own settings is removed there");
                return Err(Refusal::BadRequest(cause).into());
            }
            let is_plain = |label: &String| parse_label(label).is_ok();
            ensure!(added.iter().all(is_plain), Refusal::BadRequest("a label is a word of up to 64 letters".into()));
            let has_room =
                |member: &Member| member.labels.union(added).filter(|it| !removed.contains(*it)).count() <= LABELS_MAX;
            ensure!(
                members.iter().all(has_room),
                Refusal::BadRequest(format!("a worker has at most {LABELS_MAX} labels"))
            );
            let changes = added.iter().map(|it| format!("+{it}")).chain(removed.iter().map(|it| format!("-{it}")));
            let changes = Vec::from_iter(changes).join(" ");
            state.audit.record_for_all(&self.actor(), Action::Label, &names_of(&members), &changes);
            for member in members {
                state.members.save(Member { labels: &(&member.labels | added) - removed, ..member });
            }
            anyhow::Ok(())
        })?;
        // A label can end an offer of an update, whose place is then another PC's.
        self.grid.notices.tell_all();
        Ok(())
    }

    pub fn set_policy(&self, text: String) -> Result<()> {
        let policy = Policy::parse("the policy", &text).map_err(|error| Refusal::BadRequest(error.to_string()))?;
        self.grid.update(|state| {
            state.members.unsaved.push(Table::Policy.put(&(), &text));
            self.record(state, Action::SetPolicy, "the policy", &text);
            state.policy = (text.into(), policy);
            state.history.note_news();
        });
        self.grid.notices.tell_all();
        Ok(())
    }

    /// Returns its secret.
    pub fn invite(&self, role: Role, uses: u32, lifetime: Duration, name: Option<String>) -> Result<[u8; 16]> {
        let (secret, now, name) = (random_bytes(), self.grid.clock.now(), name.as_deref().map(printable));
        let named = name.as_ref().map(|name| format!(", name {name}")).unwrap_or_default();
        let terms = format!("role {role}, uses {uses}, expires in {}{named}", humantime::format_duration(lifetime));
        let invitation = Invitation { role, uses_left: uses, expiry_unix_ms: now.unix_ms_after(lifetime), name };
        self.grid.update(|state| {
            state.members.add_invite(secret, invitation, now.unix_ms)?;
            self.record(state, Action::Invite, &invite_title(&secret), &terms);
            Ok(secret)
        })
    }

    /// Returns how many were still open.
    pub fn withdraw_invites(&self) -> u64 {
        self.grid.update(|state| {
            let open = state.members.withdraw_invites(self.grid.clock.now().unix_ms);
            self.record(state, Action::Invite, "all", &format!("withdrawn, {open} of them open"));
            open
        })
    }
}

fn names_of(members: &[Member]) -> Vec<String> {
    members.iter().map(|member| member.name.clone()).collect()
}

pub fn parse_label(text: &str) -> Result<String, &'static str> {
    let label = gleaner_core::plain_label(text);
    let is_plain = (1..=LABEL_BYTES_MAX).contains(&label.len()) && !label.contains(char::is_control);
    if is_plain { Ok(label) } else { Err("expected a word of up to 64 letters") }
}
