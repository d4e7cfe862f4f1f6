//! `gleaner serve`, `invite` and `login`.

use crate::server::{DataFolder, GridSettings, QuotaOptions, ServerSettings, WebOptions, serve};
use crate::submit;
use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gleaner_core::{ReleaseKey, machine, say};
use gleaner_net::protocol::{Request, Role};
use gleaner_net::{Coordinator, Credentials, DEFAULT_PORT, Invite, Link, parse_host};
use gleaner_worker::{WorkerOptions, run_async};
use serde::de::DeserializeOwned;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

const INTERVAL_MIN: Duration = Duration::from_millis(500);

/// Under another name, or clap would take the option itself for optional.
type Expiry = Option<Duration>;

#[derive(Args)]
pub struct ListenOption {
    /// Where it takes connections, by UDP or else TCP
    #[arg(long, value_name = "ADDR:PORT", value_parser = parse_socket_address, default_value_t = (Ipv4Addr::UNSPECIFIED, DEFAULT_PORT).into())]
    pub listen: SocketAddr,
}

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner serve --data /srv/grid
  gleaner serve --data /srv/grid --local-cores 0 --web 0.0.0.0:8443")]
pub struct ServeArgs {
    /// The folder for the grid's state and blocks
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[command(flatten)]
    door: ListenOption,
    /// Cores of this machine that run tasks too [default: all but one]
    #[arg(long, value_name = "N")]
    local_cores: Option<u16>,
    /// How long a silent worker keeps its tasks
    #[arg(long, value_name = "TIME", value_parser = parse_interval, default_value = "15s")]
    lease: Duration,
    /// How old a PC's key and certificate get before it replaces them
    #[arg(long, value_name = "TIME", value_parser = parse_interval, default_value = "30d")]
    renew_after: Duration,
    /// How long a job stays after its submitter has fetched the whole result, or `never`. Unfetched results always stay
    #[arg(long, value_name = "TIME", value_parser = parse_expiry, default_value = "30d")]
    expire_after: Expiry,
    #[command(flatten)]
    quotas: QuotaOptions,
    #[command(flatten)]
    worker: WorkerOptions,
    #[command(flatten)]
    web: WebOptions,
}

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner invite --data /srv/grid --uses 50 --expires 30d
  gleaner invite --data /srv/grid --role submitter --name ada")]
pub struct InviteArgs {
    /// The folder that `gleaner serve` is running on
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// A worker runs tasks, a submitter runs jobs, an admin also manages the grid, and a relay carries workers
    #[arg(long, value_parser = role_parser(), ignore_case = true, default_value = "worker")]
    role: Role,
    /// How many can join with it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), default_value_t = 1)]
    uses: u32,
    /// How long it is good for, such as 90s, 12h or 30d
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, default_value = "7d")]
    expires: Duration,
    /// The name of whoever joins [default: the PC's name, or the user's]
    #[arg(long)]
    name: Option<String>,
    /// Where the coordinator is reached from outside [default: this machine's name and addresses]
    #[arg(long, value_name = "HOST[:PORT]", value_parser = parse_host)]
    address: Vec<(String, Option<u16>)>,
    /// A relay to connect through. Each is tried in turn, and then the coordinator
    #[arg(long, value_name = "HOST[:PORT]", value_parser = parse_host, value_delimiter = ',')]
    via: Vec<(String, Option<u16>)>,
    /// Let the PCs update themselves to releases signed with this key, which `gleaner release key` prints
    #[arg(long, value_name = "KEY")]
    release_key: Option<ReleaseKey>,
    /// Print the address and fingerprint for Group Policy instead. PCs that use them await `gleaner worker approve`
    #[arg(long, conflicts_with_all = ["role", "uses", "expires", "name", "release_key"])]
    no_secret: bool,
    /// End every open invite instead. Those who have joined stay
    #[arg(long, conflicts_with_all = ["role", "uses", "expires", "name", "address", "via", "release_key", "no_secret"])]
    withdraw_all: bool,
}

impl ServeArgs {
    pub fn run(self) -> Result<()> {
        let local_cores = self.local_cores.unwrap_or_else(|| (machine::cores() - 1).max(1));
        let Self { data, door, lease, renew_after, expire_after, quotas, worker, web, .. } = self;
        let grid = GridSettings { lease, renew_after, expire_after, quotas };
        let settings = ServerSettings { listen: door.listen, local_cores, grid, worker, web };
        run_async(true, machine::cores(), serve(DataFolder(data), settings))
    }
}

impl InviteArgs {
    pub fn run(self) -> Result<()> {
        let (admin, addresses) = DataFolder(self.data).running_coordinator()?;
        let coordinator =
            Coordinator::at(addresses, admin.coordinator.fingerprint).reached_at(&self.address).via(&self.via);
        coordinator.require_use_by(self.role)?;
        if self.no_secret {
            return Ok(writeln!(std::io::stdout(), "{}", coordinator.settings())?);
        }
        if self.withdraw_all {
            say!("open invites withdrawn: {}", ask_once::<u64>(admin, &Request::WithdrawInvites)?);
            return Ok(());
        }
        let request = Request::Invite { role: self.role, uses: self.uses, lifetime: self.expires, name: self.name };
        let secret = ask_once(admin, &request)?;
        Ok(writeln!(std::io::stdout(), "{}", Invite { coordinator, release_key: self.release_key, secret })?)
    }
}

fn ask_once<T: DeserializeOwned>(admin: Credentials, request: &Request) -> Result<T> {
    run_async(false, 1, async {
        let link = Link::open(admin).await?;
        let answer = link.ask(request).await;
        link.close().await;
        answer
    })
}

pub fn log_in(invite: &str) -> Result<()> {
    let login = run_async(false, 1, submit::log_in(invite.parse()?))?;
    say!("logged in to {} as {} ({}); job commands now run there", login.coordinator, login.name, login.role);
    Ok(())
}

fn role_parser() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(["worker", "submitter", "admin", "relay"]).map(|name| match &*name.to_lowercase() {
        "worker" => Role::Worker,
        "submitter" => Role::Submitter,
        "relay" => Role::Relay,
        _ => Role::Admin,
    })
}

pub fn parse_socket_address(address: &str) -> Result<SocketAddr, String> {
    let found = address
        .to_socket_addrs()
        .map_err(|error| format!("{error}; expected ADDR:PORT, such as 0.0.0.0:{DEFAULT_PORT}"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".into())
}

fn parse_expiry(text: &str) -> Result<Expiry> {
    (text != "never").then(|| parse_interval(text)).transpose()
}

fn parse_interval(text: &str) -> Result<Duration> {
    let interval = humantime::parse_duration(text)?;
    anyhow::ensure!(interval >= INTERVAL_MIN, "at least {} is needed", humantime::format_duration(INTERVAL_MIN));
    Ok(interval)
}
