//! Accepting connections, and deciding who is at the other end.

use super::allowance::Allowances;
use super::line::Line;
use crate::server::audit::{Action, Actor, invite_title};
use crate::server::grid::{Grid, State};
use crate::server::members::Applicant;
use crate::server::requests::call::Call;
use anyhow::{Result, ensure};
use gleaner_core::Hash;
use gleaner_net::enrolment::Membership;
use gleaner_net::protocol::{Greeting, VERSION};
use gleaner_net::{Listener, Refusal, Statement, Visitor, enrolment};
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

/// Where connections come in, and relays' guests too.
pub struct Door {
    grid: Arc<Grid>,
    waiting_room: Semaphore,
    porch: Semaphore,
    allowances: Allowances,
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
