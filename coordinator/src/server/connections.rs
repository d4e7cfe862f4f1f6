//! Accepting connections, deciding who is at the other end, and passing each request to its handler.

use super::caller::Caller;
use super::grid::Grid;
use super::members::{Applicant, Member};
use anyhow::{Result, ensure};
use gleaner_core::Hash;
use gleaner_net::protocol::{Greeting, Request, VERSION};
use gleaner_net::{Connection, Disconnected, Listener, Refusal, Stream, Visitor, enrolment, upkeep};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// How long someone who is not yet known to be a member may keep a connection.
const STRANGER_TIMEOUT: Duration = Duration::from_secs(20);
/// Anyone can get a certificate by applying, and must not be able to use up the coordinator's descriptors with it.
const WAITING_CONNECTIONS_MAX: usize = 256;
const TEXT_CHARACTERS_MAX: usize = 500;

/// One request from a member whose role allows it.
pub struct Call {
    pub grid: Arc<Grid>,
    pub member: Arc<Member>,
    pub certificate: Hash,
    pub connection: Connection,
    pub stream: Stream,
}

pub async fn accept(listener: Arc<Listener>, grid: Arc<Grid>) {
    let waiting_room = Arc::new(Semaphore::new(WAITING_CONNECTIONS_MAX));
    while let Some(handshake) = listener.accept().await {
        let (grid, waiting_room) = (grid.clone(), waiting_room.clone());
        tokio::spawn(async move {
            let Ok((connection, visitor)) = handshake.await else { return };
            match visitor {
                Visitor::Enrolling => drop(timeout(STRANGER_TIMEOUT, enrol(&grid, &connection)).await),
                Visitor::Certified(certificate) => {
                    drop(serve_member(&grid, &connection, certificate, &waiting_room).await)
                }
            }
            connection.close();
        });
    }
}

async fn enrol(grid: &Grid, connection: &Connection) -> Result<()> {
    let mut stream = connection.next_stream().await?;
    let outcome = match stream.receiver.receive_at_most(enrolment::MESSAGE_BYTES_MAX).await? {
        enrolment::Request::Enrol { secret, public_key, wanted_name, as_worker } => {
            let applicant = applicant(grid, connection, &public_key, wanted_name)?;
            let outcome = grid.update(|state| state.members.enrol(applicant, secret, as_worker));
            outcome.inspect(|membership| tracing::info!("{} joined as {}", membership.name, membership.role))
        }
        enrolment::Request::Apply { public_key, wanted_name } => {
            let applicant = applicant(grid, connection, &public_key, wanted_name)?;
            let outcome = grid.update(|state| state.members.apply(applicant));
            outcome.inspect(|membership| tracing::info!("{} awaits `gleaner worker approve`", membership.name))
        }
    };
    grid.durable().await;
    stream.sender.send(&outcome).await?;
    connection.closed().await;
    Ok(())
}

pub fn applicant(
    grid: &Grid,
    connection: &Connection,
    public_key: &[u8; 32],
    wanted_name: String,
) -> Result<Applicant> {
    let (certificate, origin) = (grid.authority.certify_member(public_key)?, connection.remote_ip().to_string());
    Ok(Applicant { certificate, wanted_name, origin, now_unix_ms: grid.clock.now().unix_ms })
}

async fn serve_member(
    grid: &Arc<Grid>,
    connection: &Connection,
    certificate: Hash,
    waiting_room: &Semaphore,
) -> Result<()> {
    let mut revocations = grid.revocations.subscribe();
    let is_approved = grid.read(|state| state.members.admit(certificate)).is_ok_and(|it| it.unapproved.is_none());
    let mut seat = (!is_approved).then(|| waiting_room.try_acquire()).transpose()?;
    let is_same_version = timeout(STRANGER_TIMEOUT, greet(grid, connection, certificate)).await??;
    loop {
        let stream = tokio::select! {
            biased;
            _ = revocations.changed() => None,
            stream = connection.next_stream() => Some(stream?),
        };
        let member = grid.read(|state| state.members.admit(certificate))?;
        seat.take_if(|_| member.unapproved.is_none());
        if let Some(stream) = stream {
            let (grid, connection) = (grid.clone(), connection.clone());
            tokio::spawn(Call { grid, member, certificate, connection, stream }.answer(is_same_version));
        }
    }
}

/// Returns whether the member speaks this version. If not, it can still use the upkeep protocol.
async fn greet(grid: &Grid, connection: &Connection, certificate: Hash) -> Result<bool> {
    let mut stream = connection.next_stream().await?;
    let Greeting { version } = stream.receiver.receive_at_most(enrolment::MESSAGE_BYTES_MAX).await?;
    if let Err(refusal) = grid.update(|state| state.members.note_use(certificate, grid.clock.now().unix_ms)) {
        stream.sender.refuse(refusal.clone()).await?;
        // Closing now could overtake the refusal.
        connection.closed().await;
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
        let abandoned = self.stream.sender.abandoned();
        let outcome = tokio::select! {
            outcome = self.dispatch(is_same_version) => outcome,
            () = abandoned => return,
        };
        match outcome {
            Err(error) if !error.is::<Disconnected>() => {
                let refusal = error.downcast().unwrap_or_else(|error| Refusal::Forbidden(format!("{error:#}")));
                let _ = self.stream.sender.refuse(refusal).await;
            }
            _ => {}
        }
    }

    async fn dispatch(&mut self, is_same_version: bool) -> Result<()> {
        let standing = self.require_good_standing();
        let request = match standing {
            Ok(()) => self.stream.receiver.receive().await?,
            Err(_) => self.stream.receiver.receive_at_most(upkeep::MESSAGE_BYTES_MAX).await?,
        };
        ensure!(self.member.role.may(&request), self.member.lacks_role());
        if !matches!(request, Request::Upkeep(_)) {
            ensure!(is_same_version, "this program speaks another version of the protocol");
            standing?;
        }
        let caller = Caller { grid: self.grid.clone(), member: self.member.clone() };
        match request {
            Request::Upkeep(request) => self.upkeep(request).await,
            Request::Work(offer) => self.work(offer).await,
            Request::FetchInputs { worker, ticket, pieces } => self.fetch_inputs(worker, ticket, pieces).await,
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
            Request::Submit(submission) => self.acknowledge(&caller.submit(submission)?).await,
            Request::Jobs => self.acknowledge(&caller.jobs()).await,
            Request::Watch(job) => self.watch(job).await,
            Request::FetchResult { job, part } => self.fetch_result(job, part).await,
            Request::ReportDamage(block) => self.acknowledge(&self.grid.examine(block).map(drop)?).await,
            Request::Cancel(job) => self.acknowledge(&caller.cancel(job)?).await,
            Request::Forget(job) => self.acknowledge(&caller.forget(job)?).await,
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
            Request::Releases => self.acknowledge(&caller.releases()).await,
            Request::Steer(version, steering) => self.acknowledge(&caller.steer(&version, steering).await?).await,
            Request::Invite { role, uses, lifetime, name } => {
                self.acknowledge(&caller.invite(role, uses, lifetime, name)).await
            }
        }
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
