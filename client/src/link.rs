//! Staying connected to one grid's coordinator.

mod advice;
mod lending;

use crate::client::Options;
use crate::identity::Identity;
use crate::roster::GridName;
use crate::steward::{Event, GridKey, News, StewardHandle};
use crate::update::Shelf;
use anyhow::Result;
use gleaner_core::{Hash, bad_input};
use gleaner_net::enrolment::NewKey;
use gleaner_net::{Backoff, Connection, Credentials, Disconnected, Refusal, random_bytes};
use gleaner_service::Settings;
use gleaner_worker::Worker;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, Notify, oneshot};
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

/// What all of a client's links share.
#[derive(Clone)]
pub struct Setting {
    pub options: Options,
    pub steward: StewardHandle,
    pub woken: Arc<Notify>,
}

pub struct Link {
    key: GridKey,
    identity: Arc<Identity>,
    worker: Worker,
    steward: StewardHandle,
    woken: Arc<Notify>,
    /// Only the home supplies updates.
    shelf: Option<Shelf>,
    /// The fingerprint of the grid that the worker has served.
    served: Mutex<Option<Hash>>,
    /// For the grid of the relay that the connection goes through.
    relays_worker: Mutex<Option<Worker>>,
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
        Setting { options, steward, woken }: Setting,
        key: GridKey,
        identity: Arc<Identity>,
        worker: Worker,
    ) -> Self {
        Self {
            key,
            shelf: identity.is_home.then(|| Shelf::of(&options.folder)),
            identity,
            worker,
            steward,
            woken,
            served: Mutex::default(),
            relays_worker: Mutex::default(),
            run: random_bytes(),
            next_key: Mutex::default(),
            labels: options.worker.labels,
            is_unattended: options.is_unattended,
        }
    }

    /// Returns when it is stopped, or when another release should run. It has then given its tasks back.
    pub async fn keep(self, stopped: oneshot::Receiver<()>) -> Result<()> {
        let outcome = tokio::select! {
            outcome = self.stay_connected() => outcome,
            _ = stopped => Ok(()),
        };
        tokio::join!(self.stop_lending(), self.worker.clone().leave());
        outcome
    }

    async fn stay_connected(&self) -> Result<()> {
        let (mut backoff, mut last_fault) = (Backoff::default(), None::<String>);
        loop {
            let mut changed = std::pin::pin!(self.identity.changed.notified());
            let (fault, wants_invite, pause) = match self.connect_once(&mut backoff, &mut last_fault).await {
                Ok(Some(Parting::Replaced)) => return Ok(()),
                Ok(Some(Parting::Redial)) => continue,
                Ok(None) if self.outlasts_refusal() || self.served.lock().await.is_some() => {
                    (last_fault.take().unwrap_or("this PC has not joined a grid".into()), true, Some(UNJOINED_PAUSE))
                }
                Ok(None) => {
                    return Err(bad_input!("this PC has not joined a grid; run `gleaner-client join INVITE` first"));
                }
                Err(error) if error.is::<Disconnected>() => (format!("{error:#}"), false, None),
                Err(error) if self.outlasts_refusal() => {
                    // Nobody will take the results, and another grid can use the cores.
                    if matches!(error.downcast_ref(), Some(Refusal::Forbidden(_))) {
                        self.worker.forget_grid().await;
                    }
                    (format!("{error:#}"), true, Some(REFUSED_PAUSE))
                }
                Err(error) => return Err(error),
            };
            self.report(News::Contact(Contact::None(last_fault.insert(fault).clone(), wants_invite))).await;
            tokio::select! {
                () = async { match pause { Some(pause) => sleep(pause).await, None => backoff.wait().await } } => {}
                () = &mut changed => {}
                () = self.waking() => backoff = Backoff::default(),
            }
        }
    }

    /// `None` if the PC belongs to no grid.
    async fn connect_once(&self, backoff: &mut Backoff, last_fault: &mut Option<String>) -> Result<Option<Parting>> {
        let settings = self.identity.use_settings()?;
        if self.identity.is_home {
            self.steward.tell(Event::Managed(settings.address.is_some())).await;
        }
        let credentials = self.identity.current(&settings).await?;
        let changed = self.identity.changed.notified();
        self.forget_unless_in(credentials.as_ref()).await;
        self.report(News::Joined(credentials.as_ref().map(|it| (GridName::of(&it.coordinator), it.name.clone()))))
            .await;
        let Some(credentials) = credentials else { return Ok(None) };
        *self.served.lock().await = Some(credentials.coordinator.fingerprint);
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
            tracing::info!("connected to {}", credentials.describe(&connection));
            self.attend(&connection, &credentials, &check_in, outdated).await
        };
        let parting = tokio::select! {
            parting = attended => parting,
            () = changed => Ok(Parting::Redial),
            () = self.settings_change(&settings) => Ok(Parting::Redial),
            () = self.waking() => Ok(Parting::Redial),
        };
        self.stop_lending().await;
        // While the old coordinator can still be told.
        if let Ok(credentials) = self.identity.credentials() {
            self.forget_unless_in(credentials.as_ref()).await;
        }
        if !matches!(parting, Ok(Parting::Replaced)) {
            connection.close();
            // An update that waited for tasks must not hold the other grids back while the home is away.
            if self.identity.is_home {
                self.steward.tell(Event::Updating(false)).await;
            }
        }
        match parting {
            _ if connection.has_given_way() => Ok(Some(Parting::Redial)),
            Err(error) if error.is::<Disconnected>() => {
                Err(Disconnected("lost the coordinator; trying again".into()).into())
            }
            parting => parting.map(Some),
        }
    }

    /// Two grids use the same job numbers, so nothing of one may be left for the next.
    async fn forget_unless_in(&self, grid: Option<&Credentials>) {
        let fingerprint = grid.map(|credentials| credentials.coordinator.fingerprint);
        if self.served.lock().await.is_some_and(|served| Some(served) != fingerprint) {
            self.worker.forget_grid().await;
        }
    }

    /// One grid's refusal never ends the work for another.
    fn outlasts_refusal(&self) -> bool {
        self.is_unattended || !self.identity.is_home || !self.identity.further_grids().is_empty()
    }

    async fn report(&self, news: News) {
        self.steward.report(&self.key, news).await;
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
