//! The coordinator's answer to `doctor`. It only reads, and tells a visitor only of what they hold.

use crate::server::grid::Grid;
use crate::server::workers::status::WorkerState;
use gleaner_core::Hash;
use gleaner_net::enrolment::{MemberFacts, Verdict};
use gleaner_net::protocol::VERSION;

impl Grid {
    pub fn give_verdict(&self, certificate: Option<Hash>, invite: Option<[u8; 16]>) -> Verdict {
        self.read(|state| {
            let facts = |certificate| {
                let member = state.members.admit(certificate)?;
                let (sighting, is_replaced) = (state.sight(&member), !member.is_current(certificate));
                let is_trusted = member.is_approved() && !is_replaced;
                let quarantine = sighting.reason.filter(|_| is_trusted && sighting.state == WorkerState::Quarantined);
                Ok(MemberFacts {
                    name: member.name.clone(),
                    role: member.role,
                    is_replaced,
                    awaits_approval: member.awaits_approval(),
                    is_drained: member.draining,
                    quarantine: quarantine.map(String::from),
                    storage_fault: state.storage_fault.clone().filter(|_| is_trusted),
                })
            };
            Verdict {
                protocol_version: VERSION,
                invite: invite.map(|secret| state.members.judge_invite(secret, certificate, self.clock.now().unix_ms)),
                member: certificate.map(facts),
            }
        })
    }
}
