//! The trays and terminals that connect to the client, and who among them is let in.

use crate::doctor;
use crate::further::FurtherGrids;
use crate::identity::Identity;
use crate::owner::TrayId;
use crate::roster::FOR_ADMINISTRATORS;
use crate::steward::{Event, StewardHandle};
use anyhow::{Result, ensure};
use gleaner_channel::{Finding, GridChange, Listener, Notice, Peer, Place, Reader, Request, Writer};
use gleaner_net::Invite;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;

/// Keeps one visitor from taking up the steward.
const REQUEST_INTERVAL: Duration = Duration::from_millis(20);
const BIND_PAUSE: Duration = Duration::from_mins(1);
const NOTICES_QUEUED_MAX: usize = 4;
/// Keeps a visitor from making the client dial without pause.
const EXAMINATION_INTERVAL: Duration = Duration::from_millis(500);

/// When the latest ended, and what it found.
static EXAMINATION: Mutex<Option<(Instant, Vec<Finding>)>> = Mutex::const_new(None);

/// Someone who has taken the channel's name cannot stop the client. Without trays it minds the owner all the more.
pub async fn receive(
    place: Place,
    steward: &StewardHandle,
    identity: &Arc<Identity>,
    further: &Arc<FurtherGrids>,
) -> Infallible {
    let mut listener = loop {
        match Listener::bind(&place) {
            Ok(listener) => break listener,
            Err(error) => tracing::warn!("cannot listen for trays: {error}"),
        }
        tokio::time::sleep(BIND_PAUSE).await;
    };
    let (mut visits, mut id) = (JoinSet::new(), 0);
    loop {
        let (peer, requests, notices) = listener.accept().await;
        id += 1;
        while visits.try_join_next().is_some() {}
        let visit = Visit { id, peer, steward: steward.clone(), identity: identity.clone(), further: further.clone() };
        visits.spawn(visit.serve(requests, notices));
    }
}

struct Visit {
    id: TrayId,
    peer: Peer,
    steward: StewardHandle,
    identity: Arc<Identity>,
    further: Arc<FurtherGrids>,
}

impl Visit {
    async fn serve(self, mut requests: Reader<Request>, mut writer: Writer<Notice>) {
        if !self.is_welcome().await {
            let _ = tokio::time::timeout(Duration::from_secs(1), requests.receive()).await;
            let refusal = "only an administrator, or someone who is logged in at this PC, may ask its client";
            return drop(writer.send(&Notice::Refused(refusal.into())).await);
        }
        let (notices, mut outbox) = mpsc::channel(NOTICES_QUEUED_MAX);
        self.steward.tell(Event::Arrived(self.id, self.peer.clone(), notices.clone())).await;
        let listen = async {
            loop {
                let answer = match requests.receive().await {
                    Ok(request) => self.answer(request).await,
                    // A tray may be newer than its client.
                    Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                        Some(Notice::Refused("this version of the client cannot do that".into()))
                    }
                    Err(_) => return,
                };
                if let Some(answer) = answer {
                    let _ = notices.send(answer).await;
                }
                tokio::time::sleep(REQUEST_INTERVAL).await;
            }
        };
        let speak = async {
            while let Some(notice) = outbox.recv().await {
                writer.send(&notice).await?;
            }
            io::Result::Ok(())
        };
        tokio::select! {
            () = listen => {}
            _ = speak => {}
        }
        self.steward.tell(Event::Left(self.id)).await;
    }

    /// A daemon has no business here, not even to see what runs.
    async fn is_welcome(&self) -> bool {
        let Peer { seat, is_administrator, is_system_account, .. } = self.peer.clone();
        let has_login = move || gleaner_desktop::has_login(&seat).unwrap_or(!is_system_account);
        is_administrator || tokio::task::spawn_blocking(has_login).await.unwrap_or(false)
    }

    async fn answer(&self, request: Request) -> Option<Notice> {
        let changed = match &request {
            Request::Join(invite) => self.join(invite).await,
            Request::Grids(change) => self.change_grids(change).await,
            _ => Ok(()),
        };
        if let Err(error) = changed {
            return Some(Notice::Refused(format!("{error:#}")));
        }
        let connecting = if request == Request::Examine { self.examine().await } else { Vec::new() };
        match self.steward.tell(Event::Asked(self.id, request)).await? {
            Notice::Examined(working) => Some(Notice::Examined([connecting, working].concat())),
            notice => Some(notice),
        }
    }

    /// Those who ask at the same time share one.
    async fn examine(&self) -> Vec<Finding> {
        let (asked, mut latest) = (Instant::now(), EXAMINATION.lock().await);
        match &*latest {
            Some((ended, findings)) if *ended > asked => return findings.clone(),
            Some((ended, _)) => tokio::time::sleep(EXAMINATION_INTERVAL.saturating_sub(ended.elapsed())).await,
            None => {}
        }
        let findings = doctor::examine(&self.identity).await;
        latest.insert((Instant::now(), findings)).1.clone()
    }

    async fn change_grids(&self, change: &GridChange) -> Result<()> {
        ensure!(self.peer.is_administrator, FOR_ADMINISTRATORS);
        self.further.change(change).await
    }

    async fn join(&self, invite: &str) -> Result<()> {
        let status = self.steward.tell(Event::Asked(self.id, Request::Status)).await;
        let is_open = matches!(status, Some(Notice::Done(status)) if status.may_join);
        ensure!(is_open || self.peer.is_administrator, "this PC has a grid, which only an administrator can change");
        let invite: Invite = invite.parse()?;
        // A release runs outside the sandbox, so it takes an administrator to trust a key.
        let release_key = invite.release_key.filter(|_| self.peer.is_administrator);
        self.identity.join(Invite { release_key, ..invite }).await
    }
}
