//! A member's connection to the coordinator, made again whenever it breaks.

use crate::error::Examined;
use crate::protocol::{Greeting, VERSION};
use crate::quic::Purpose;
use crate::{Backoff, Connection, Coordinator, Credentials, Disconnected};
use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// How long a command tries to make its first connection. It covers a coordinator's restart.
const FIRST_CONTACT_PATIENCE: Duration = Duration::from_secs(5);
/// Damage on the coordinator's disk is mended or fails the job. More than this, of one block, is this machine's fault.
const DAMAGED_FETCHES_MAX: u32 = 3;
const REDIAL_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Link {
    credentials: Arc<Credentials>,
    connection: Arc<Mutex<Connection>>,
}

impl Link {
    /// Fails if the coordinator cannot be reached within a few seconds.
    pub async fn open(credentials: Credentials) -> Result<Self> {
        let connection = dial_patiently(&credentials.coordinator, credentials.purpose()).await?;
        let link = Self { credentials: Arc::new(credentials), connection: Arc::new(Mutex::new(connection.clone())) };
        match connection.greet().await {
            Err(error) if !error.is::<Disconnected>() => Err(error),
            _ => Ok(link),
        }
    }

    /// Waits for the coordinator, however long that takes.
    pub async fn open_eventually(credentials: Credentials) -> Result<Self> {
        let connection = Arc::new(Mutex::new(credentials.connect_eventually().await?));
        Ok(Self { credentials: Arc::new(credentials), connection })
    }

    /// Runs the exchange, again on a new connection as often as one breaks, however long that takes.
    pub async fn persist<T, F: Future<Output = Result<T>>>(
        &self,
        mut exchange: impl FnMut(Connection) -> F,
    ) -> Result<T> {
        loop {
            match exchange(self.connection().await?).await {
                Err(error) if error.is::<Disconnected>() => tokio::time::sleep(REDIAL_PAUSE).await,
                outcome => return outcome,
            }
        }
    }

    /// Like [`Self::persist`], for an exchange that receives blocks. It also runs again if one arrives damaged.
    pub async fn fetch<T, F: Future<Output = Result<T>>>(
        &self,
        mut exchange: impl FnMut(Connection) -> F,
    ) -> Result<T> {
        let mut damaged_fetches = HashMap::new();
        loop {
            let outcome = self.persist(&mut exchange).await;
            let damaged = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Examined>());
            let Some(Examined(block)) = damaged else { return outcome };
            if *damaged_fetches.entry(*block).and_modify(|count| *count += 1).or_insert(1) > DAMAGED_FETCHES_MAX {
                return outcome;
            }
        }
    }

    /// For a request that is safe to repeat.
    pub async fn ask<T: DeserializeOwned>(&self, request: &impl Serialize) -> Result<T> {
        self.persist(|connection| async move { connection.ask(request).await }).await
    }

    pub async fn close(&self) {
        if let Ok(connection) = self.connection.try_lock() {
            connection.close_and_wait().await;
        }
    }

    async fn connection(&self) -> Result<Connection> {
        let mut connection = self.connection.lock().await;
        if connection.is_closed() {
            let was_lost = !connection.has_given_way();
            if was_lost {
                tracing::warn!("lost the coordinator; trying again until it is back");
            }
            *connection = self.credentials.connect_eventually().await?;
            if was_lost {
                tracing::info!("the coordinator is back");
            }
        }
        Ok(connection.clone())
    }
}

impl Credentials {
    /// Keeps trying. Fails only if the coordinator refuses this member or this version.
    pub async fn connect_eventually(&self) -> Result<Connection> {
        let (mut backoff, mut last_cause) = (Backoff::default(), String::new());
        loop {
            match self.connect().await {
                Err(error) if error.is::<Disconnected>() => {
                    if error.to_string() != std::mem::replace(&mut last_cause, error.to_string()) {
                        tracing::warn!("{error}; still trying, and `gleaner doctor` says more");
                    }
                    backoff.wait().await;
                }
                outcome => return outcome,
            }
        }
    }

    /// One try, with the greeting.
    pub async fn connect(&self) -> Result<Connection> {
        self.connect_as_version(VERSION).await
    }

    pub async fn connect_as_version(&self, version: u32) -> Result<Connection> {
        let connection = self.dial().await?;
        connection.greet_as_version(version).await?;
        Ok(connection)
    }

    /// One try, with the greeting, at the grid in which a relay runs its sub-nets.
    pub async fn connect_to_relays_grid(&self, relay: &str) -> Result<Connection> {
        let (route, purpose) = (self.coordinator.route_to_relay(relay), Purpose::Lend(self.identity.clone()));
        let connection = Connection::dial_by(&route, &purpose).await?;
        connection.greet().await?;
        Ok(connection)
    }

    /// One try, without the greeting.
    pub async fn dial(&self) -> Result<Connection> {
        Connection::dial(&self.coordinator, &self.purpose()).await
    }

    fn purpose(&self) -> Purpose {
        Purpose::Member(self.identity.clone())
    }
}

pub(crate) async fn dial_patiently(coordinator: &Coordinator, purpose: Purpose) -> Result<Connection> {
    let start = Instant::now();
    loop {
        match Connection::dial(coordinator, &purpose).await {
            Err(_) if start.elapsed() < FIRST_CONTACT_PATIENCE => tokio::time::sleep(REDIAL_PAUSE).await,
            outcome => return outcome,
        }
    }
}

impl Connection {
    /// Fails with a refusal if the coordinator does not accept this member or this version.
    pub async fn greet(&self) -> Result<()> {
        self.greet_as_version(VERSION).await
    }

    async fn greet_as_version(&self, version: u32) -> Result<()> {
        self.ask(&Greeting { version }).await
    }
}
