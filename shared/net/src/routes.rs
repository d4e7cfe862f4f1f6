//! Choosing between relays and the coordinator itself, and going back to a relay when it returns.

use crate::backoff::Doubling;
use crate::quic::Purpose;
use crate::{Connection, Coordinator, Disconnected, relaying};
use anyhow::Result;
use gleaner_core::Hash;
use std::fmt;
use std::time::Duration;

/// Between two looks at a better route.
const PAUSE_MAX: Duration = Duration::from_secs(30);

/// One machine to dial.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Route {
    /// Each is `HOST:PORT`. The first to answer is used.
    pub addresses: Vec<String>,
    pub fingerprint: Hash,
    pub is_relay: bool,
}

impl Coordinator {
    /// From the most preferred.
    pub(crate) fn routes(&self) -> Vec<Route> {
        let direct = Route { addresses: self.addresses.clone(), fingerprint: self.fingerprint, is_relay: false };
        self.relays.iter().map(|relay| self.route_to_relay(relay)).chain([direct]).collect()
    }

    pub(crate) fn route_to_relay(&self, address: &str) -> Route {
        Route { addresses: vec![address.into()], fingerprint: self.fingerprint, is_relay: true }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {} at {}", if self.is_relay { "relay" } else { "coordinator" }, self.addresses.join(","))
    }
}

impl Connection {
    pub(crate) async fn dial(coordinator: &Coordinator, purpose: &Purpose) -> Result<Self> {
        let (mut routes, mut faults) = (coordinator.routes(), Vec::new());
        for (place, route) in routes.iter().enumerate() {
            match enter(route, purpose).await {
                Err(error) if error.is::<Disconnected>() => faults.push(error.to_string()),
                Ok(connection) if place > 0 => {
                    tracing::warn!("{}; using {route} meanwhile", faults.join("; "));
                    routes.truncate(place);
                    tokio::spawn(connection.give_way_after(wait_for_any(routes, purpose.clone())));
                    return Ok(connection);
                }
                outcome => return outcome,
            }
        }
        Err(Disconnected(faults.join("; ")).into())
    }
}

async fn enter(route: &Route, purpose: &Purpose) -> Result<Connection> {
    let connection = Connection::dial_by(route, purpose).await?;
    if !route.is_relay {
        return Ok(connection);
    }
    match relaying::knock(&connection, purpose.identity()).await {
        Ok(()) => Ok(connection.through_relay(&route.addresses[0])),
        Err(error) => {
            connection.close();
            Err(Disconnected(format!("cannot use {route}: {error}")).into())
        }
    }
}

async fn wait_for_any(routes: Vec<Route>, purpose: Purpose) {
    let mut pauses = Doubling::default();
    loop {
        tokio::time::sleep(pauses.next_pause(PAUSE_MAX)).await;
        for route in &routes {
            if let Ok(trial) = enter(route, &purpose).await {
                trial.close_and_wait().await;
                return tracing::info!("{route} answers again; going back to it");
            }
        }
    }
}
