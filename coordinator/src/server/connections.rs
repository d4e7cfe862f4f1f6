//! Accepting connections, deciding who is at the other end, and passing each request to its handler.

use super::grid::Grid;
use super::members::{Applicant, Member};
use anyhow::Result;
use gleaner_core::Hash;
use gleaner_net::protocol::{Greeting, Request, VERSION};
use gleaner_net::{Connection, Disconnected, Listener, Refusal, Stream, Visitor, enrolment};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;

/// How long someone who is not yet known to be a member may keep a connection.
const STRANGER_TIMEOUT: Duration = Duration::from_secs(20);
const TEXT_CHARACTERS_MAX: usize = 500;

/// One request from a member whose role allows it.
pub struct Call {
    pub grid: Arc<Grid>,
    pub member: Member,
    pub connection: Connection,
    pub stream: Stream,
}

pub async fn accept(listener: Arc<Listener>, grid: Arc<Grid>) {
    while let Some(handshake) = listener.accept().await {
        let grid = grid.clone();
        tokio::spawn(async move {
            let Ok((connection, visitor)) = handshake.await else { return };
            match visitor {
                Visitor::Enrolling => drop(timeout(STRANGER_TIMEOUT, enrol(&grid, &connection)).await),
                Visitor::Certified(certificate) => drop(serve_member(&grid, &connection, certificate).await),
            }
            connection.close();
        });
    }
}

async fn enrol(grid: &Grid, connection: &Connection) -> Result<()> {
    let mut stream = connection.next_stream().await?;
    let enrolment::Request::Enrol { secret, public_key, wanted_name, as_worker } =
        stream.receiver.receive_at_most(enrolment::MESSAGE_BYTES_MAX).await?;
    let applicant =
        Applicant { secret, certificate: grid.authority.certify_member(&public_key)?, wanted_name, as_worker };
    let outcome = grid.update(|state| state.members.enrol(applicant, grid.clock.now().unix_ms));
    grid.durable().await;
    if let Ok(membership) = &outcome {
        tracing::info!("{} joined as {}", membership.name, membership.role);
    }
    stream.sender.send(&outcome).await?;
    connection.closed().await;
    Ok(())
}

async fn serve_member(grid: &Arc<Grid>, connection: &Connection, certificate: Hash) -> Result<()> {
    let mut revocations = grid.revocations.subscribe();
    timeout(STRANGER_TIMEOUT, greet(grid, connection, certificate)).await??;
    loop {
        let member = grid.read(|state| state.members.admit(certificate))?;
        tokio::select! {
            biased;
            _ = revocations.changed() => {}
            stream = connection.next_stream() => {
                tokio::spawn(Call { grid: grid.clone(), member, connection: connection.clone(), stream: stream? }.answer());
            }
        }
    }
}

async fn greet(grid: &Grid, connection: &Connection, certificate: Hash) -> Result<()> {
    let mut stream = connection.next_stream().await?;
    let Greeting { version } = stream.receiver.receive_at_most(enrolment::MESSAGE_BYTES_MAX).await?;
    let outcome = if version == VERSION {
        grid.read(|state| state.members.admit(certificate)).map(drop)
    } else {
        let older = if version < VERSION { "this program" } else { "the coordinator" };
        Err(Refusal::Forbidden(format!(
            "this program speaks protocol version {version} and the coordinator speaks version {VERSION}; upgrade {older}"
        )))
    };
    stream.sender.send(&outcome).await?;
    if outcome.is_err() {
        // Closing now could overtake the refusal.
        connection.closed().await;
    }
    Ok(outcome?)
}

impl Call {
    async fn answer(mut self) {
        let abandoned = self.stream.sender.abandoned();
        let outcome = tokio::select! {
            outcome = self.dispatch() => outcome,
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

    async fn dispatch(&mut self) -> Result<()> {
        let request = self.stream.receiver.receive().await?;
        let Member { name, role, .. } = &self.member;
        anyhow::ensure!(role.may(&request), "{name} has the role {role}, which may not do that");
        match request {
            Request::Work(offer) => self.work(offer).await,
            Request::FetchInputs { worker, ticket, pieces } => self.fetch_inputs(worker, ticket, pieces).await,
            Request::Deliver { worker, ticket, section_bytes, outcome } => {
                self.deliver(worker, ticket, section_bytes, outcome).await
            }
            Request::Checkpoint { worker, ticket, bytes } => self.checkpoint(worker, ticket, bytes).await,
            Request::FetchTasks { job, sequence, from, count, with_files } => {
                self.fetch_tasks(job, sequence, from, count, with_files).await
            }
            Request::LiveOutput(job) => self.live_output(job).await,
            Request::Describe { job, record } => self.describe(job, record).await,
            Request::Tell(job, message) => self.tell(job, message).await,
            Request::Leave(worker) => self.leave(worker).await,
            Request::Upload(block) => self.upload(block).await,
            Request::Submit(submission) => self.submit(submission).await,
            Request::Jobs => self.jobs().await,
            Request::Watch(job) => self.watch(job).await,
            Request::FetchResult { job, part } => self.fetch_result(job, part).await,
            Request::ReportDamage(block) => self.acknowledge(&self.grid.examine(block).map(drop)?).await,
            Request::Cancel(job) => self.cancel(job).await,
            Request::Forget(job) => self.forget(job).await,
            Request::Workers => self.workers().await,
            Request::Drain { worker, draining } => self.drain(&worker, draining).await,
            Request::Revoke { member } => self.revoke(&member).await,
            Request::Invite { role, uses, lifetime, name } => self.invite(role, uses, lifetime, name).await,
        }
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
