//! Accepting connections, deciding who is at the other end, and passing each request to its handler.

use super::allowance::{Allowance, Allowances};
use super::audit::{Action, Actor, invite_title, request_name};
use super::caller::Caller;
use super::grid::{Grid, State};
use super::line::Line;
use super::members::{Applicant, Member};
use super::relays::Relay;
use anyhow::{Result, ensure};
use gleaner_core::Hash;
use gleaner_net::enrolment::Membership;
use gleaner_net::protocol::{Greeting, Request, VERSION};
use gleaner_net::{Disconnected, Listener, Refusal, Statement, Stream, Visitor, enrolment, relaying};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// How long someone who is not yet known to be a member may keep a connection.
const STRANGER_TIMEOUT: Duration = Duration::from_secs(20);
/// Anyone can get a certificate by applying, and must not be able to use up the coordinator's descriptors with it.
const WAITING_CONNECTIONS_MAX: usize = 256;
const ENROLLING_CONNECTIONS_MAX: usize = 4096;
const TEXT_CHARACTERS_MAX: usize = 500;

/// Where connections come in, and relays' guests too.
pub struct Door {
    grid: Arc<Grid>,
    waiting_room: Semaphore,
    porch: Semaphore,
    allowances: Allowances,
}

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

impl Door {
    pub fn new(grid: Arc<Grid>) -> Arc<Self> {
        let [waiting_room, porch] = [WAITING_CONNECTIONS_MAX, ENROLLING_CONNECTIONS_MAX].map(Semaphore::new);
        Arc::new(Self { grid, waiting_room, porch, allowances: Allowances::default() })
    }

    pub async fn accept(self: Arc<Self>, listener: Arc<Listener>) {
        while let Some(handshake) = listener.accept().await {
            let door = self.clone();
            tokio::spawn(async move {
                if let Ok((connection, visitor)) = handshake.await {
                    door.attend(Line::Direct(connection), visitor).await;
                }
            });
        }
    }

    /// Serves the line until it is closed. Boxed, since a relay's requests lead back here.
    pub fn attend(self: Arc<Self>, line: Line, visitor: Visitor) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(async move {
            match visitor {
                Visitor::Enrolling => {
                    if let Ok(_place) = self.porch.try_acquire() {
                        drop(timeout(STRANGER_TIMEOUT, enrol(&self.grid, &line)).await)
                    }
                }
                Visitor::Certified(certificate) | Visitor::Lending(certificate) => {
                    drop(serve_member(&self, &line, certificate).await)
                }
            }
            line.close();
        })
    }
}

async fn enrol(grid: &Grid, line: &Line) -> Result<()> {
    let mut stream = line.next_stream().await?;
    let record = |state: &mut State, joined: &Membership, action, detail: &str| {
        let actor = Actor::dialling(&joined.name, joined.role, line.remote_ip(), grid.clock.now());
        state.audit.record(&actor, action, &joined.name, detail);
    };
    let outcome = match stream.receiver.receive_at_most(enrolment::MESSAGE_BYTES_MAX).await? {
        enrolment::Request::Enrol { secret, signature, wanted_name, joiner } => {
            let applicant = applicant(grid, line, signature.signer(&Statement::Enrolling(secret))?, wanted_name)?;
            grid.update(|state| {
                let changes_before = state.members.unsaved.len();
                let joined = state.members.enrol(applicant, secret, joiner)?;
                // A PC may show its invite again at every start.
                if state.members.unsaved.len() > changes_before {
                    record(state, &joined, Action::Enrol, &format!("by invite {}", invite_title(&secret)));
                }
                Ok::<_, Refusal>(joined)
            })
        }
        enrolment::Request::Apply { public_key, wanted_name } => {
            let applicant = applicant(grid, line, &public_key, wanted_name)?;
            let detail = "it awaits `gleaner worker approve`";
            grid.update(|state| state.members.apply(applicant).inspect(|it| record(state, it, Action::Apply, detail)))
        }
        enrolment::Request::Examine { invite } => {
            // It waits for no commit, so that it can tell of a full disk.
            stream.sender.answer(&grid.give_verdict(line.peer_certificate(), invite)).await?;
            line.closed().await;
            return Ok(());
        }
    };
    grid.durable().await;
    stream.sender.send(&outcome).await?;
    line.closed().await;
    Ok(())
}

pub fn applicant(grid: &Grid, line: &Line, public_key: &[u8; 32], wanted_name: String) -> Result<Applicant> {
    let (certificate, origin) = (grid.authority.certify_member(public_key)?, line.origin());
    Ok(Applicant { certificate, wanted_name, origin, now_unix_ms: grid.clock.now().unix_ms })
}

async fn serve_member(door: &Arc<Door>, line: &Line, certificate: Hash) -> Result<()> {
    let Door { grid, waiting_room, allowances, .. } = &**door;
    let mut revocations = grid.revocations.subscribe();
    let member = grid.read(|state| state.members.admit(certificate));
    let is_approved = member.as_ref().is_ok_and(|member| member.is_approved());
    let mut seat = (!is_approved).then(|| waiting_room.try_acquire()).transpose()?;
    let is_worker = member.as_ref().is_ok_and(|member| !member.role.is_person());
    let admitted = member.and_then(|member| {
        let allowance = allowances.of(member.id);
        allowance.connect(&member).map(|place| (allowance, place))
    });
    // A client takes a refusal for final. If the connection is merely closed, it tries again.
    ensure!(admitted.is_ok() || !is_worker, "a worker has too many connections");
    if is_approved && admitted.is_err() {
        seat = Some(waiting_room.try_acquire()?);
    }
    let greeting = greet(grid, line, certificate, admitted.as_ref().err().cloned());
    let is_same_version = timeout(STRANGER_TIMEOUT, greeting).await??;
    let (allowance, _place) = admitted?;
    let (mut is_trusted, mut stream, relay) = (false, None, Arc::<OnceLock<_>>::default());
    loop {
        let member = grid.read(|state| state.members.admit(certificate))?;
        seat.take_if(|_| member.unapproved.is_none());
        if member.is_approved() && member.is_current(certificate) && !std::mem::replace(&mut is_trusted, true) {
            line.trust();
        }
        if let Some(stream) = stream {
            let (door, grid, allowance) = (door.clone(), grid.clone(), allowance.clone());
            let call =
                Call { door, grid, member, allowance, certificate, line: line.clone(), relay: relay.clone(), stream };
            tokio::spawn(call.answer(is_same_version));
        }
        stream = tokio::select! {
            biased;
            _ = revocations.changed() => None,
            stream = line.next_stream() => Some(stream?),
        };
    }
}

/// Returns whether the member speaks this version. If not, it can still use the upkeep protocol.
async fn greet(grid: &Grid, line: &Line, certificate: Hash, refusal: Option<Refusal>) -> Result<bool> {
    let mut stream = line.next_stream().await?;
    let Greeting { version } = stream.receiver.receive_at_most(enrolment::MESSAGE_BYTES_MAX).await?;
    let note_use = || grid.update(|state| state.members.note_use(certificate, grid.clock.now().unix_ms)).err();
    if let Some(refusal) = refusal.or_else(note_use) {
        grid.update(|state| {
            if let Some(member) = state.members.holder_of(certificate) {
                let actor = Actor::dialling(&member.name, member.role, line.remote_ip(), grid.clock.now());
                state.audit.record_refusal(&actor, "Connect", &refusal.to_string());
            }
        });
        stream.sender.refuse(refusal.clone()).await?;
        // Closing now could overtake the refusal.
        line.closed().await;
        return Err(refusal.into());
    }
    let older = if version < VERSION { "this program" } else { "the coordinator" };
    let mismatch = Refusal::Unable(format!(
        "this program speaks protocol version {version} and the coordinator speaks version {VERSION}; upgrade {older}"
    ));
    stream.sender.send(&if version == VERSION { Ok(()) } else { Err(mismatch) }).await?;
    Ok(version == VERSION)
}

impl Call {
    async fn answer(mut self, is_same_version: bool) {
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

/// One member's text as another will see it: short, and unable to drive a terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .take(TEXT_CHARACTERS_MAX)
        .map(|character| if character.is_control() { ' ' } else { character })
        .collect()
}
