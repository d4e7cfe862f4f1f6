//! Listing, inviting, draining and revoking members.

use super::connections::{Call, printable};
use super::grid::State;
use super::members::{Invitation, Member};
use anyhow::{Result, ensure};
use gleaner_core::WorkerId;
use gleaner_net::protocol::{Role, WorkerStatus};
use gleaner_net::{Refusal, random_bytes};
use gleaner_scheduler::WorkerView;
use std::time::Duration;

impl Call {
    pub async fn workers(&mut self) -> Result<()> {
        let workers: Vec<WorkerStatus> = self.grid.read(|state| {
            state
                .members
                .all()
                .filter(|member| member.role == Role::Worker)
                .map(|member| describe(state, member))
                .collect()
        });
        self.acknowledge(&workers).await
    }

    pub async fn drain(&mut self, name: &str, draining: bool) -> Result<()> {
        self.grid.update(|state| {
            let mut member = state.members.named(name)?;
            ensure!(member.role == Role::Worker, Refusal::BadRequest(format!("{name} is not a worker")));
            ensure!(!member.revoked, Refusal::BadRequest(format!("{name} has been revoked; it needs a new invite")));
            member.draining = draining;
            state.scheduler.set_draining(member.id.into(), draining);
            state.members.save(member);
            Ok(())
        })?;
        self.acknowledge(&()).await
    }

    pub async fn revoke(&mut self, name: &str) -> Result<()> {
        self.grid.update(|state| {
            let mut member = state.members.named(name)?;
            let refuse = |cause: &str| Refusal::BadRequest(format!("{name} cannot be revoked: {cause}"));
            ensure!(!member.is_coordinators_own(), refuse("it is part of the coordinator"));
            ensure!(member.id != self.member.id, refuse("that is you"));
            member.revoked = true;
            state.dismiss(member.id.into());
            state.members.save(member);
            Ok(())
        })?;
        self.grid.revocations.send_modify(|count| *count += 1);
        tracing::info!("{name} was revoked by {}", self.member.name);
        self.acknowledge(&()).await
    }

    pub async fn invite(&mut self, role: Role, uses: u32, lifetime: Duration, name: Option<String>) -> Result<()> {
        let lifetime_ms = lifetime.as_millis().try_into().unwrap_or(u64::MAX);
        let expiry_unix_ms = self.grid.clock.now().unix_ms.saturating_add(lifetime_ms);
        let secret = random_bytes();
        self.grid.update(|state| {
            state.members.add_invite(secret, Invitation { role, uses_left: uses, expiry_unix_ms, name })
        });
        self.acknowledge(&secret).await
    }
}

fn describe(state: &State, member: &Member) -> WorkerStatus {
    let (id, unseen) = (WorkerId::from(member.id), WorkerView::default());
    let view = state.scheduler.worker(id).unwrap_or(&unseen);
    let (condition, reason) = match (state.sessions.get(id).and_then(|session| session.reason.clone()), view.quarantine)
    {
        _ if member.revoked => ("revoked", None),
        _ if !view.connected => ("offline", None),
        (_, Some((_, cause))) => ("quarantined", Some(cause.into())),
        _ if member.draining => (if view.leases() == 0 { "drained" } else { "draining" }, None),
        (reason, _) if view.capacity.cores == 0 => ("waiting", reason),
        (reason, _) => (if view.leases() == 0 { "idle" } else { "working" }, reason),
    };
    WorkerStatus {
        name: member.name.clone(),
        state: condition.into(),
        reason,
        platform: printable(&view.capacity.platform),
        cores: view.capacity.cores,
        memory_bytes: view.capacity.memory_bytes,
        disk_bytes: view.capacity.disk_bytes,
        gpus: view.capacity.gpus,
        labels: view.capacity.labels.iter().map(|label| printable(label)).collect(),
        runs_programs: view.capacity.runs_programs,
        tasks_running: view.leases() as u64,
        tasks_finished: view.tasks_finished,
    }
}
