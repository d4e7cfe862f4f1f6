//! `gleaner doctor`.

use super::report::JsonFlag;
use crate::server::{DataFolder, RESERVED_DISK_BYTES};
use crate::{relay, submit};
use anyhow::Result;
use clap::Args;
use gleaner_core::units::{GIB, show_size};
use gleaner_doctor::{Finding, Patient, conclude, examine_coordinator, examine_credentials, examine_invite};
use gleaner_net::{Coordinator, Credentials};
use gleaner_worker::run_async;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

/// With less than this, one job of modest size fills the disk.
const COMFORTABLE_BYTES: u64 = GIB;

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner doctor
  gleaner doctor INVITE
  gleaner doctor --data /srv/grid")]
pub struct DoctorArgs {
    /// Try this invite instead of your login. That does not use it up
    invite: Option<String>,
    /// Examine the coordinator or relay of this folder instead of your login
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    json: JsonFlag,
}

impl DoctorArgs {
    pub fn run(self) -> Result<()> {
        let server = async { Some(examine_server(self.data.as_ref()?).await) };
        let member = async {
            match (&self.invite, &self.data) {
                (Some(invite), _) => examine_invite(Patient::Login, invite, submit::credentials().ok().flatten()).await,
                (None, None) => examine_credentials(Patient::Login, submit::credentials()).await,
                (None, Some(_)) => Vec::new(),
            }
        };
        let (server, member) = run_async(false, 1, async { Ok(tokio::join!(server, member)) })?;
        conclude(&[server.unwrap_or_default(), member].concat(), self.json.json)
    }
}

async fn examine_server(path: &Path) -> Vec<Finding> {
    if let Err(error) = path.read_dir() {
        let advice = match error.kind() {
            ErrorKind::PermissionDenied => "run this as the coordinator's account, as with `sudo -u gleaner`",
            _ => "give the folder that `gleaner serve --data` has",
        };
        return vec![Finding::fault("serving", format!("cannot read {}: {error}", path.display()), advice)];
    }
    let as_relay = Credentials::load(&relay::credentials_path(path));
    if !matches!(as_relay, Ok(None)) {
        return examine_credentials(Patient::Relay, as_relay).await;
    }
    let (admin, addresses) = match DataFolder(path.into()).running_coordinator() {
        Ok(running) => running,
        Err(error) => {
            return vec![Finding::fault("serving", error, "if it stops by itself, its log says why"), disk(path)];
        }
    };
    let coordinator = Coordinator::at(addresses, admin.coordinator.fingerprint);
    let serving = Finding::ok("serving", format!("a coordinator is serving {}", path.display()));
    [vec![serving, disk(path), reach(&coordinator)], examine_coordinator(&coordinator).await].concat()
}

fn disk(path: &Path) -> Finding {
    let advice = "make room there; `gleaner job forget ID` frees a job's results";
    match fs4::available_space(path) {
        Ok(free) if free <= RESERVED_DISK_BYTES => {
            Finding::fault("disk", format!("it is full, with {} free, so work waits", show_size(free)), advice)
        }
        Ok(free) if free < COMFORTABLE_BYTES => {
            Finding::warning("disk", format!("only {} is free", show_size(free)), advice)
        }
        Ok(free) => Finding::ok("disk", format!("{} is free", show_size(free))),
        Err(error) => Finding::fault("disk", error, "check that it is mounted, and see the system's log"),
    }
}

/// A coordinator on every interface has its name first, and then its numbers.
fn reach(coordinator: &Coordinator) -> Finding {
    let numbers = coordinator.addresses.iter().filter_map(|address| address.parse::<SocketAddr>().ok());
    match numbers.into_iter().all(|address| address.ip().is_loopback()) {
        true => Finding::warning(
            "listening",
            format!("only on loopback, at {coordinator}, so no other machine can connect"),
            "unless that is meant, give this machine a network, and `gleaner serve` --listen 0.0.0.0:7390",
        ),
        false => Finding::ok("listening", format!("at {coordinator}; a firewall shows only from another machine")),
    }
}
