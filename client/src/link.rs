//! Staying connected to the coordinator.

mod advice;

use crate::client::Options;
use crate::identity::Identity;
use crate::steward::{Event, StewardHandle};
use crate::update::Shelf;
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_net::enrolment::NewKey;
use gleaner_net::{Backoff, Connection, Disconnected, Refusal, random_bytes, use_proxy};
use gleaner_service::Settings;
use gleaner_worker::Worker;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, Notify};
use tokio::time::sleep;

/// How often a PC that has no grid looks for an invite or for settings.
const UNJOINED_PAUSE: Duration = Duration::from_secs(3);
/// A refusal seldom ends by itself.
const REFUSED_PAUSE: Duration = Duration::from_mins(1);
/// A whole office may wake by the same timer.
const WAKING_PAUSE_MAX: Duration = Duration::from_secs(3);
const SETTINGS_PAUSE: Duration = Duration::from_mins(1);

/// How things stand with the coordinator.
#[derive(Clone)]
pub enum Contact {
    /// With the reason, and whether an invite is the remedy.
    None(String, bool),
    Unapproved,
    Made {
        connection: Connection,
        is_drained: bool,
    },
}

pub struct Link {
    identity: Arc<Identity>,
    worker: Worker,
    steward: StewardHandle,
    woken: Arc<Notify>,
    shelf: Shelf,
    run: [u8; 16],
    /// Kept until it has been certified, so that a broken connection cannot make this PC into two workers.
    next_key: Mutex<Option<NewKey>>,
    labels: Vec<String>,
    is_unattended: bool,
}

/// Why a connection that was sound has been given up.
enum Parting {
    Redial,
    Replaced,
}

impl Link {
    pub fn new(
        options: &Options,
        identity: Arc<Identity>,
        worker: Worker,
        steward: StewardHandle,
        woken: Arc<Notify>,
    ) -> Self {
        let (shelf, labels) = (Shelf::of(&options.folder), options.worker.labels.clone());
        Self {
            identity,
            worker,
            steward,
            woken,
            shelf,
            run: random_bytes(),
            next_key: Mutex::default(),
            labels,
            is_unattended: options.is_unattended,
        }
    }

    /// Returns when another release should run.
    pub async fn keep(self) -> Result<()> {
        let (mut backoff, mut last_fault) = (Backoff::default(), None::<String>);
        loop {
            let mut changed = std::pin::pin!(self.identity.changed.notified());
            let (fault, wants_invite, pause) = match self.connect_once(&mut backoff, &mut last_fault).await {
                Ok(Some(Parting::Replaced)) => return Ok(()),
                Ok(Some(Parting::Redial)) => continue,
                Ok(None) if self.is_unattended => {
                    (last_fault.take().unwrap_or("this PC has not joined a grid".into()), true, Some(UNJOINED_PAUSE))
                }
                Ok(None) => {
                    return Err(bad_input!("this PC has not joined a grid; run `gleaner-client join INVITE` first"));
                }
                Err(error) if error.is::<Disconnected>() => (format!("{error:#}"), false, None),
                Err(error) if self.is_unattended => (format!("{error:#}"), true, Some(REFUSED_PAUSE)),
                Err(error) => return Err(error),
            };
            self.steward.tell(Event::Contact(Contact::None(last_fault.insert(fault).clone(), wants_invite))).await;
            tokio::select! {
                () = async { match pause { Some(pause) => sleep(pause).await, None => backoff.wait().await } } => {}
                () = &mut changed => {}
                () = self.waking() => backoff = Backoff::default(),
            }
        }
    }

    /// `None` if the PC belongs to no grid.
    async fn connect_once(&self, backoff: &mut Backoff, last_fault: &mut Option<String>) -> Result<Option<Parting>> {
        let settings = self.identity.settings()?;
        use_proxy(settings.proxy.as_deref().unwrap_or_default())?;
        self.steward.tell(Event::Managed(settings.address.is_some())).await;
        let Some(credentials) = self.identity.current(&settings).await? else { return Ok(None) };
        let changed = self.identity.changed.notified();
        self.steward.tell(Event::Joined(credentials.name.clone())).await;
        let connection = credentials.dial().await?;
        let attended = async {
            let check_in = self.check_in(&settings)?;
            let outdated = match connection.greet().await {
                // It can still fetch the release that it needs.
                Err(error)
                    if matches!(error.downcast_ref(), Some(Refusal::Unable(_))) && check_in.trusted_key.is_some() =>
                {
                    Some(error.to_string())
                }
                Err(error) if matches!(error.downcast_ref(), Some(Refusal::Forbidden(_))) => {
                    return if self.identity.go_back(&credentials).await? { Ok(Parting::Redial) } else { Err(error) };
                }
                greeted => greeted.map(|()| None)?,
            };
            (*backoff, *last_fault) = (Backoff::default(), None);
            tracing::info!("connected to {} as {}", credentials.coordinator, credentials.name);
            self.attend(&connection, &credentials, &check_in, outdated).await
        };
        let parting = tokio::select! {
            parting = attended => parting,
            () = changed => Ok(Parting::Redial),
            () = self.settings_change(&settings) => Ok(Parting::Redial),
            () = self.waking() => Ok(Parting::Redial),
        };
        if !matches!(parting, Ok(Parting::Replaced)) {
            connection.close();
        }
        match parting {
            _ if connection.has_left_tunnel() => Ok(Some(Parting::Redial)),
            Err(error) if error.is::<Disconnected>() => {
                Err(Disconnected("lost the coordinator; trying again".into()).into())
            }
            parting => parting.map(Some),
        }
    }

    /// Group Policy arrives while the PC runs.
    async fn settings_change(&self, known: &Settings) {
        while self.identity.settings().ok().is_none_or(|settings| settings == *known) {
            sleep(SETTINGS_PAUSE).await;
        }
    }

    async fn waking(&self) {
        self.woken.notified().await;
        sleep(WAKING_PAUSE_MAX.mul_f64(fastrand::f64())).await;
    }
}
