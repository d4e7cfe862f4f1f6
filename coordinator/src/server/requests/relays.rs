//! What relays ask of the coordinator, and what people ask about them.

use super::call::Call;
use super::caller::Caller;
use crate::server::door::line::Line;
use crate::server::door::relays::{Guest, Relay};
use crate::server::grid::State;
use crate::server::members::Member;
use anyhow::{Context, Result, ensure};
use gleaner_core::{Hash, JobId};
use gleaner_net::protocol::Role;
use gleaner_net::relaying::{Admitted, RELAYS_NESTED_MAX, RelayStatus};
use gleaner_net::{Signature, Statement, Visitor};
use std::iter::successors;
use std::net::IpAddr;
use std::sync::Arc;

/// Closes the guest however its admission ends.
struct Stay(Arc<Guest>);

impl Call {
    pub async fn open_relay(&mut self, public_key: &[u8; 32]) -> Result<()> {
        ensure!(self.grid.certificate_of(public_key)? == self.certificate, "that is not this relay's key");
        let licence = self.grid.authority.license_relay(public_key)?;
        let relay =
            self.relay.get_or_init(|| Relay::new(&self.member, self.line.clone(), Hash::of(&licence.certificate)));
        self.grid.note(|state| state.relays.insert(self.member.id, Arc::downgrade(relay)));
        tracing::info!("the relay {} connected", self.member.name);
        self.stream.sender.answer(&licence).await
    }

    pub fn opened_relay(&self) -> Result<&Arc<Relay>> {
        self.relay.get().context("a relay asks for its licence first")
    }

    pub async fn admit_guest(&mut self, address: IpAddr, pass: Option<Signature>, is_enrolling: bool) -> Result<()> {
        let relay = self.opened_relay()?;
        let signer = pass.as_ref().map(|pass| pass.signer(&Statement::Visiting(relay.licence))).transpose()?;
        let certificate = signer.map(|key| self.grid.certificate_of(key)).transpose()?;
        let holder = certificate.and_then(|it| self.grid.read(|state| state.members.holder_of(it).cloned()));
        let member = holder.map(|member| (member.name, member.role));
        ensure!(member.as_ref().is_none_or(|(_, role)| !role.is_person()), "a relay carries only PCs and relays");
        let way = || successors(Some(&self.line), |line| line.relay().map(|(_, above)| above));
        ensure!(way().count() <= RELAYS_NESTED_MAX, "relays are nested more than {RELAYS_NESTED_MAX} deep");
        ensure!(way().all(|line| line.peer_certificate() != certificate), "a relay cannot go through itself");
        let visitor = match is_enrolling {
            true => Visitor::Enrolling,
            false => Visitor::Certified(certificate.context("a member needs a pass")?),
        };

        let stay = Stay(relay.admit(address, certificate)?);
        tokio::spawn(self.door.clone().attend(Line::Carried(stay.0.clone()), visitor));
        let (sender, mut changes) = (&mut self.stream.sender, stay.0.terms());
        sender.hurry();
        sender.answer(&Admitted { guest: stay.0.number, member }).await?;
        loop {
            changes.changed().await?;
            let Some(terms) = *changes.borrow_and_update() else { return Ok(()) };
            sender.send(&terms).await?;
        }
    }

    pub async fn tell_ended(&mut self, mut jobs: Vec<JobId>) -> Result<()> {
        self.grid.read(|state| jobs.retain(|job| !state.scheduler.is_running(*job)));
        self.stream.sender.answer(&jobs).await
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Caller {
    pub fn relays(&self) -> Vec<RelayStatus> {
        let status = |state: &State, member: &Member| {
            let relay = state.relays.get(&member.id).and_then(|relay| relay.upgrade());
            let state = match relay {
                _ if member.revoked => "revoked",
                Some(_) => "connected",
                None => "offline",
            };
            let (relay, guests) = relay.map(|it| (it.line.relay_name(), it.guests() as u64)).unwrap_or_default();
            RelayStatus { name: member.name.clone(), state: state.into(), relay, guests }
        };
        self.grid.find_members(|state, member| (member.role == Role::Relay).then(|| status(state, member)))
    }
}
