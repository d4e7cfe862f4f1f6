//! `gleaner relay`: one connection to the coordinator for a whole office or rack.

mod carrying;
mod fetching;
mod guests;
mod subnets;

use crate::server::DataFolder;
use anyhow::Result;
use fetching::Blocks;
use gleaner_core::{bad_input, create_private_folder, machine, wait_for_folder};
use gleaner_net::enrolment::{Joiner, enrol_if_able};
use gleaner_net::protocol::Request;
use gleaner_net::{Connection, Credentials, Disconnected, Invite, Link, Listener, Visitor, relaying};
use gleaner_worker::stop_requested;
use guests::Guests;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use subnets::SubNets;
use tokio::sync::watch;

const GRID_FOLDER: &str = "relay-grid";

pub struct RelaySettings {
    pub folder: PathBuf,
    pub listen: SocketAddr,
    pub cache_bytes: u64,
    pub invite: Option<Invite>,
}

struct Relay {
    /// Towards the coordinator, while there is a way.
    upstream: watch::Sender<Option<Connection>>,
    blocks: Blocks,
    guests: Guests,
    sub_nets: SubNets,
}

/// Serves until it is asked to stop, or the coordinator refuses it.
pub async fn serve(RelaySettings { folder, listen, cache_bytes, invite }: RelaySettings) -> Result<()> {
    if DataFolder(folder.clone()).require_grid().is_ok() {
        return Err(bad_input!("{} is a coordinator's; give the relay a folder of its own", folder.display()));
    }
    create_private_folder(&folder)?;
    let _claim =
        wait_for_folder(&folder)?.ok_or_else(|| bad_input!("another program is using {}", folder.display()))?;
    let credentials = join(&folder, invite).await?;
    let blocks = Blocks::open(folder.join("relay-cache"), cache_bytes)?;
    let (sub_nets, storage_fault) = SubNets::start(folder.join(GRID_FOLDER), cache_bytes)?;
    let relay = Arc::new(Relay { upstream: watch::Sender::new(None), blocks, guests: Guests::default(), sub_nets });
    let listener = OnceLock::new();
    let outcome = tokio::select! {
        error = relay.stay_connected(&credentials, listen, &listener) => error.map(|never| match never {}),
        fault = storage_fault => Err(fault),
        () = stop_requested() => Ok(()),
    };
    if let Some(upstream) = relay.upstream.send_replace(None) {
        relay.sub_nets.leave(&upstream).await;
        upstream.close_and_wait().await;
    }
    if let Some(listener) = listener.get() {
        listener.close().await;
    }
    relay.blocks.erase_all();
    gleaner_worker::remove_all(&folder.join(GRID_FOLDER));
    outcome
}

pub fn credentials_path(folder: &Path) -> PathBuf {
    folder.join("relay-credentials")
}

/// The same invite may be given at every start, even while the coordinator is down.
async fn join(folder: &Path, invite: Option<Invite>) -> Result<Credentials> {
    let path = credentials_path(folder);
    let earlier = Credentials::load(&path)?;
    if let Some(invite) = invite
        && let Some(joined) = enrol_if_able(invite, machine::host_name(), Joiner::Relay, earlier.as_ref()).await?
    {
        return joined.save(&path).map(|()| joined);
    }
    let advice = "give it an invite, made with `gleaner invite --role relay`";
    earlier.ok_or_else(|| bad_input!("{} holds no relay; {advice}", folder.display()))
}

impl Relay {
    /// It listens from the first contact on, since that brings its certificate.
    async fn stay_connected(
        self: &Arc<Self>,
        credentials: &Credentials,
        address: SocketAddr,
        listener: &OnceLock<Arc<Listener>>,
    ) -> Result<Infallible> {
        let open = &Request::Relay(relaying::Request::Open(credentials.public_key()?));
        let attend = async |upstream: &Connection| {
            let licence = upstream.ask(open).await?;
            self.upstream.send_replace(Some(upstream.clone()));
            tracing::info!("connected to {}", credentials.describe(upstream));
            if listener.get().is_none() {
                let bound = Arc::new(Listener::bind_relay(address, credentials, licence)?);
                tracing::info!("listening on {}", bound.address()?);
                tokio::spawn(self.clone().accept(listener.get_or_init(|| bound).clone()));
            }
            tokio::select! {
                error = self.blocks.erase_ended_jobs(upstream) => error,
                error = self.sub_nets.serve(upstream) => error,
                () = upstream.closed() => Err(Disconnected("the connection has ended".into()).into()),
            }
        };
        let link = Link::open_eventually(credentials.clone()).await?;
        link.persist(async |upstream| {
            let error = attend(&upstream).await;
            self.upstream.send_replace(None);
            upstream.close();
            error
        })
        .await
    }

    async fn accept(self: Arc<Self>, listener: Arc<Listener>) {
        while let Some(handshake) = listener.accept().await {
            let relay = self.clone();
            tokio::spawn(async move {
                let Ok((connection, visitor)) = handshake.await else { return };
                match visitor {
                    Visitor::Enrolling => drop(relay.host(&connection, true).await),
                    Visitor::Certified(_) => drop(relay.host(&connection, false).await),
                    Visitor::Lending(certificate) => {
                        relay.sub_nets.borrow(&connection, certificate, &relay.guests).await
                    }
                }
                connection.close();
            });
        }
    }
}
