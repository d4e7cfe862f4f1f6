//! Passing each request to its handler, if the member may make it.

use super::caller::Caller;
use crate::server::audit::{Actor, request_name};
use crate::server::door::allowance::Allowance;
use crate::server::door::connections::Door;
use crate::server::door::line::Line;
use crate::server::door::relays::Relay;
use crate::server::grid::Grid;
use crate::server::members::Member;
use anyhow::{Result, ensure};
use gleaner_core::Hash;
use gleaner_net::protocol::Request;
use gleaner_net::{Disconnected, Refusal, Stream, relaying};
use std::sync::{Arc, OnceLock};

/// One request from a member whose role allows it.
pub struct Call {
    pub door: Arc<Door>,
    pub grid: Arc<Grid>,
    pub member: Arc<Member>,
    pub allowance: Arc<Allowance>,
    pub certificate: Hash,
    pub line: Line,
    /// Set once a relay has opened on this line.
    pub relay: Arc<OnceLock<Arc<Relay>>>,
    pub stream: Stream,
}

impl Call {
    pub async fn answer(mut self, is_same_version: bool) {
        let (abandoned, line) = (self.stream.sender.abandoned(), self.line.clone());
        let mut audited = None;
        let outcome = tokio::select! {
            outcome = self.dispatch(is_same_version, &mut audited) => outcome,
            () = abandoned => return,
            () = line.closed(), if line.relay().is_some() => return,
        };
        match outcome {
            Ok(Some((relay, guest))) => relay.carry(guest, self.stream),
            Err(error) if !error.is::<Disconnected>() => {
                let refusal = error.downcast().unwrap_or_else(|error| Refusal::Forbidden(format!("{error:#}")));
                audited.iter().for_each(|request| self.caller().record_refusal(request, &refusal.to_string()));
                let _ = self.stream.sender.refuse(refusal).await;
            }
            _ => {}
        }
    }

    /// Sets `audited` to the request's name, if a refusal of it belongs in the audit log.
    /// Returns the guest whose stream it is, if it is only carried.
    async fn dispatch(
        &mut self,
        is_same_version: bool,
        audited: &mut Option<String>,
    ) -> Result<Option<(Arc<Relay>, u64)>> {
        let (allowance, has_good_standing) = (self.allowance.clone(), self.require_good_standing().is_ok());
        let _open = allowance.begin_request(&self.member)?;
        let request = allowance.receive(&mut self.stream.receiver, self.member.role, has_good_standing).await?;
        // The stream may have been opened long before its request was complete.
        self.member = self.grid.read(|state| state.members.admit(self.certificate))?;
        // A worker's late results are refused in the ordinary course of things.
        let is_routine = !self.member.role.is_person() && self.member.role.may(&request) && has_good_standing;
        *audited = (!is_routine).then(|| request_name(&request));
        ensure!(self.member.role.may(&request), self.member.lacks_role());
        if !matches!(request, Request::Upkeep(_)) {
            ensure!(is_same_version, "this program speaks another version of the protocol");
            self.require_good_standing()?;
        }
        let caller = self.caller();
        let answered = match request {
            Request::Upkeep(request) => self.upkeep(request).await,
            Request::Work(offer) => self.work(offer).await,
            Request::Relay(relaying::Request::Open(public_key)) => self.open_relay(&public_key).await,
            Request::Relay(relaying::Request::Admit { address, pass, is_enrolling }) => {
                self.admit_guest(address, pass, is_enrolling).await
            }
            Request::Relay(relaying::Request::Carry(guest)) => return Ok(Some((self.opened_relay()?.clone(), guest))),
            Request::Relay(relaying::Request::Ended(jobs)) => self.tell_ended(jobs).await,
            Request::Relays => self.acknowledge(&caller.relays()).await,
            Request::FetchInputs { worker, ticket, pieces, cached } => {
                self.fetch_inputs(worker, ticket, &pieces, &cached).await
            }
            Request::Deliver { worker, ticket, section_bytes, outcome, timing } => {
                self.deliver(worker, ticket, section_bytes, outcome, timing).await
            }
            Request::Checkpoint { worker, ticket, bytes } => self.checkpoint(worker, ticket, bytes).await,
            Request::FetchTasks { job, sequence, from, count, with_files } => {
                self.fetch_tasks(job, sequence, from, count, with_files).await
            }
            Request::LiveOutput(job) => self.live_output(job).await,
            Request::Describe { job, record } => self.describe(job, record).await,
            Request::Report(job) => self.acknowledge(&caller.report(job).await?).await,
            Request::Tell(job, message) => self.tell(job, message).await,
            Request::Leave(worker) => self.leave(worker).await,
            Request::Upload(block) => self.upload(block).await,
            Request::Submit(submission) => self.acknowledge(&self.in_turn(|| caller.submit(submission)).await?).await,
            Request::Jobs => self.acknowledge(&caller.jobs()).await,
            Request::Watch(job) => self.watch(job).await,
            Request::FetchResult { job, part } => self.fetch_result(job, part).await,
            Request::ReportDamage(block) => {
                self.acknowledge(&self.in_turn(|| caller.grid.examine(block).map(drop)).await?).await
            }
            Request::Cancel(job) => self.acknowledge(&caller.cancel(job)?).await,
            Request::Forget(job) => self.acknowledge(&caller.forget(job)?).await,
            Request::Fetched { job, seconds } => self.acknowledge(&caller.note_fetched(job, seconds)?).await,
            Request::WithdrawInvites => self.acknowledge(&caller.withdraw_invites()).await,
            Request::Snapshot => self.snapshot().await,
            Request::Workers => self.acknowledge(&caller.workers()).await,
            Request::SignIn => self.acknowledge(&caller.sign_in_link()?).await,
            Request::CreateToken { name, is_read_only, lifetime } => {
                self.acknowledge(&caller.create_token(&name, is_read_only, lifetime)?).await
            }
            Request::Tokens => self.acknowledge(&caller.tokens()).await,
            Request::RevokeToken(id) => self.acknowledge(&caller.revoke_token(id)?).await,
            Request::Drain { worker, draining } => self.acknowledge(&caller.drain(&[worker], draining)?).await,
            Request::Revoke { member } => self.acknowledge(&caller.revoke(&[member])?).await,
            Request::Decide { workers, approves } => self.acknowledge(&caller.decide(&workers, approves)?).await,
            Request::Label { workers, added, removed } => {
                self.acknowledge(&caller.label(&workers, &added, &removed)?).await
            }
            Request::Policy => self.acknowledge(&self.grid.read(|state| state.policy.0.clone())).await,
            Request::SetPolicy(text) => self.acknowledge(&caller.set_policy(text)?).await,
            Request::Publish { name, bytes, stage_time, trial_time } => {
                self.publish(name, bytes, stage_time, trial_time).await
            }
            Request::Audit(query) => self.acknowledge(&caller.audit(&query)).await,
            Request::Releases => self.acknowledge(&caller.releases()).await,
            Request::Steer(version, steering) => self.acknowledge(&caller.steer(&version, steering).await?).await,
            Request::Invite { role, uses, lifetime, name } => {
                self.acknowledge(&caller.invite(role, uses, lifetime, name)?).await
            }
        };
        answered.map(|()| None)
    }

    /// One member takes up one thread at most.
    pub async fn in_turn<T>(&self, long_work: impl FnOnce() -> T) -> T {
        let _turn = self.allowance.turn.lock().await;
        tokio::task::block_in_place(long_work)
    }

    pub fn caller(&self) -> Caller {
        let (address, via) = (self.line.remote_ip(), Actor::via_quic(self.member.role));
        Caller { grid: self.grid.clone(), member: self.member.clone(), address, via }
    }

    pub fn require_good_standing(&self) -> Result<()> {
        let name = &self.member.name;
        ensure!(self.member.unapproved.is_none(), "{name} is awaiting an administrator's approval");
        ensure!(self.member.is_current(self.certificate), "this certificate of {name} has been replaced");
        Ok(())
    }

    /// Answers once everything that led to the answer is durable.
    pub async fn acknowledge(&mut self, answer: &impl serde::Serialize) -> Result<()> {
        self.grid.durable().await;
        self.stream.sender.answer(answer).await
    }
}
