//! `gleaner serve`: the coordinator of a grid.

mod audit;
mod door;
mod grid;
mod history;
mod members;
mod printable;
mod relay_grid;
mod requests;
mod storage;
mod tokens;
pub mod upkeep;
mod web;
mod workers;

use anyhow::{Context, Result};
pub use audit::PAGE_ENTRIES_MAX as AUDIT_PAGE_ENTRIES_MAX;
pub use door::allowance::WORKERS_MESSAGE_BYTES_MAX;
use door::connections::Door;
use gleaner_core::machine;
use gleaner_net::enrolment::NewKey;
use gleaner_net::protocol::Role;
use gleaner_net::{Coordinator, Credentials, Listener};
use gleaner_worker::{WorkerOptions, stop_requested, work};
use grid::Grid;
pub use grid::GridSettings;
use members::Applicant;
pub use relay_grid::{HeldBlock, RelayGrid, RelayOffer};
pub use requests::admin::parse_label;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
pub use storage::block_files::RESERVED_BYTES as RESERVED_DISK_BYTES;
pub use storage::data_folder::DataFolder;
pub use storage::quotas::QuotaOptions;
pub use storage::records::Records;
use web::WebListener;
pub use web::{WebOptions, description as api_description};

pub struct ServerSettings {
    pub listen: SocketAddr,
    pub local_cores: u16,
    pub grid: GridSettings,
    pub worker: WorkerOptions,
    pub web: WebOptions,
}

/// Serves until it is asked to stop, or can no longer store its state.
pub async fn serve(folder: DataFolder, settings: ServerSettings) -> Result<()> {
    let _claim = folder.claim()?;
    let (grid, committer) = Grid::open(&folder, settings.grid).map_err(|error| folder.advise(error))?;
    let listener = Arc::new(Listener::bind(settings.listen, &grid.authority)?);
    let address = listener.address()?;
    let addresses = public_addresses(address)?;
    let addresses = grid.addresses.get_or_init(|| addresses);
    let web = if settings.web.no_web { None } else { Some(WebListener::bind(&settings.web, &folder).await?) };
    let mut committer = tokio::task::spawn_blocking(committer);
    let serve = async {
        let admin = own_credentials(&grid, address, "admin", Role::Admin)?;
        let worker = (settings.local_cores > 0).then(|| own_credentials(&grid, address, "coordinator", Role::Worker));
        grid.durable().await;
        if let Some(web) = web {
            let origin = &grid.site.get_or_init(|| web.site.clone()).origin;
            tracing::info!("the dashboard is at {origin}; `gleaner dashboard --data {}` opens it", folder.0.display());
            tokio::spawn(web.serve(grid.clone()));
        }
        tokio::spawn(Door::new(grid.clone()).accept(listener.clone()));
        grid.start_chores();
        folder.announce(&admin, addresses)?;
        tracing::info!("listening on {address}");
        let outcome = match worker.transpose()? {
            Some(worker) => {
                work(worker, settings.worker.into_settings(folder.cache(), settings.local_cores)?, stop_requested())
                    .await
            }
            None => {
                stop_requested().await;
                Ok(())
            }
        };
        grid.update(|state| state.history.save_soon());
        grid.durable().await;
        outcome
    };
    let outcome = tokio::select! {
        outcome = serve => outcome,
        stopped = &mut committer => stopped?.context("stopping, with everything acknowledged so far kept"),
    };
    listener.close().await;
    outcome
}

/// The coordinator's own cores and `gleaner invite` connect like any member, with a new key at each start.
fn own_credentials(grid: &Grid, listening: SocketAddr, name: &str, role: Role) -> Result<Credentials> {
    let ip = match listening.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    let addresses = vec![SocketAddr::new(ip, listening.port()).to_string()];
    let key = NewKey::generate()?;
    let certificate = grid.authority.certify_member(&key.public_key())?;
    let applicant = Applicant {
        certificate,
        wanted_name: name.into(),
        origin: String::new(),
        now_unix_ms: grid.clock.now().unix_ms,
    };
    let membership = grid.update(|state| state.members.enrol_own(role, applicant));
    Ok(key.into_credentials(Coordinator::at(addresses, grid.authority.fingerprint()), membership))
}

/// What goes into an invite. An office may lack DNS, or may renumber its PCs, so it has both name and numbers.
fn public_addresses(listening: SocketAddr) -> Result<Vec<String>> {
    if !listening.ip().is_unspecified() {
        return Ok(vec![listening.to_string()]);
    }
    let interfaces = if_addrs::get_if_addrs().context("cannot list this machine's addresses")?;
    let reachable = interfaces.iter().filter(|interface| !interface.is_loopback() && !interface.is_link_local());
    let mut ips: Vec<IpAddr> =
        reachable.map(|interface| interface.ip()).filter(|ip| ip.is_ipv4() || listening.is_ipv6()).collect();
    if ips.is_empty() {
        ips.push(Ipv4Addr::LOCALHOST.into());
    }
    let numbers = ips.into_iter().take(4).map(|ip| SocketAddr::new(ip, listening.port()).to_string());
    Ok([format!("{}:{}", machine::host_name(), listening.port())].into_iter().chain(numbers).collect())
}
