//! A member on whose behalf something is done, whether the request came by QUIC or from the web.

use crate::server::audit::{Action, Actor};
use crate::server::grid::{Grid, State};
use crate::server::members::Member;
use gleaner_core::JobId;
use gleaner_net::audit::{AuditPage, AuditQuery, Via};
use std::net::IpAddr;
use std::sync::Arc;

/// Its transport has checked its role, and acknowledges a change only after [`Grid::durable`].
#[derive(Clone)]
pub struct Caller {
    pub grid: Arc<Grid>,
    pub member: Arc<Member>,
    pub address: IpAddr,
    pub via: Via,
}

impl Caller {
    pub fn actor(&self) -> Actor {
        let (name, role, now) = (self.member.name.clone(), Some(self.member.role), self.grid.clock.now());
        Actor { name, role, address: Some(self.address), via: self.via, now }
    }

    /// Call it in the update that makes the change.
    pub fn record(&self, state: &mut State, action: Action, subject: &str, detail: &str) {
        state.audit.record(&self.actor(), action, subject, detail);
    }

    /// Call it before the wait for [`Grid::durable`] that precedes the first byte.
    pub fn record_download(&self, job: JobId) {
        self.grid.update(|state| state.audit.record_download(&self.actor(), job));
    }

    pub fn record_refusal(&self, request: &str, cause: &str) {
        self.grid.update(|state| state.audit.record_refusal(&self.actor(), request, cause));
    }

    pub fn audit(&self, query: &AuditQuery) -> AuditPage {
        let mut page = AuditPage { entries: Vec::new(), next: None };
        while self.grid.read_in_turn(|state| state.audit.read_into(&mut page, query)) {}
        page
    }
}
