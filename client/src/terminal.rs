//! The commands that do in a terminal what the tray does.

pub mod grids;

use crate::identity::{self, Identity};
use anyhow::{Result, bail};
use clap::Args;
use gleaner_channel::{GridStatus, Notice, OwnerLimits, Place, Request, Status, connect_to_any};
use gleaner_core::{bad_input, machine, say, without_controls};
use gleaner_net::Invite;
use gleaner_service::read_invite;
use gleaner_worker::run_async;
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

/// Joining waits for a coordinator for some of this.
const PATIENCE: Duration = Duration::from_secs(45);

#[derive(Args)]
#[group(required = true)]
pub struct LimitArgs {
    /// The share of the cores, such as 50%
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    cores: Option<u8>,
    /// The share of the memory, such as 25%
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    memory: Option<u8>,
    /// Megabits a second, each way
    #[arg(long, value_name = "MBITS", value_parser = clap::value_parser!(u32).range(1..))]
    bandwidth: Option<u32>,
    /// The wait after your last input, such as 10m
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    idle_after: Option<Duration>,
    /// No work from Monday to Friday between 08:00 and 18:00
    #[arg(long)]
    spare_office_hours: bool,
    /// First drop your earlier limits. For an administrator, everyone's
    #[arg(long)]
    clear: bool,
}

impl LimitArgs {
    pub fn run(self) -> Result<()> {
        let first = if self.clear { Request::Limit(OwnerLimits::default()) } else { Request::Status };
        let old = run_async(false, 1, exchange(first))?.limits;
        let minutes = self.idle_after.map(|time| time.as_secs().div_ceil(60).try_into().unwrap_or(u32::MAX));
        let limits = OwnerLimits {
            cores_percent: self.cores.or(old.cores_percent),
            memory_percent: self.memory.or(old.memory_percent),
            megabits_per_second: self.bandwidth.or(old.megabits_per_second),
            idle_minutes: minutes.or(old.idle_minutes),
            spares_office_hours: self.spare_office_hours || old.spares_office_hours,
        };
        ask(Request::Limit(limits), false)
    }
}

/// Prints the status that follows the request.
pub fn ask(request: Request, as_json: bool) -> Result<()> {
    let status = run_async(false, 1, exchange(request))?;
    let text = if as_json { serde_json::to_string(&status)? } else { describe(&status).join("\n") };
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Through the client if one is running, which may be the system's service.
pub fn join(invite: String) -> Result<()> {
    let invite: Invite = read_invite(invite)?.parse()?;
    run_async(false, 1, async {
        match exchange(Request::Join(invite.to_string())).await {
            Err(error) if is_not_running(&error) => Identity::at(identity::own_folder()?).join(invite).await,
            joined => joined.map(|_| say!("the running client has joined the grid at {}", invite.coordinator)),
        }
    })
}

pub fn is_not_running(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == ErrorKind::NotFound)
}

async fn exchange(request: Request) -> Result<Status> {
    match send(request, PATIENCE).await? {
        Notice::Done(status) | Notice::Changed(status) => Ok(status),
        Notice::Refused(cause) => Err(bad_input!("{cause}")),
        Notice::Examined(_) => bail!("the client has answered another question"),
    }
}

/// Where a client may be, the user's own first.
pub fn places() -> Vec<Place> {
    // Whoever names a folder means the client that runs from it.
    let service = std::env::var_os("GLEANER_HOME").is_none_or(|home| home.is_empty()).then_some(Place::Service);
    machine::client_folder().map(Place::Home).into_iter().chain(service).collect()
}

pub async fn send(request: Request, patience: Duration) -> Result<Notice> {
    let answer = tokio::time::timeout(patience, async {
        let (mut notices, mut requests) = connect_to_any(&places()).await?;
        requests.send(&request).await?;
        notices.receive().await
    });
    match answer.await {
        Ok(answer) => Ok(answer?),
        Err(_) => bail!("the client is running, but does not answer"),
    }
}

fn describe(status: &Status) -> Vec<String> {
    let OwnerLimits { cores_percent, memory_percent, megabits_per_second, idle_minutes, spares_office_hours } =
        status.limits;
    let limits = [
        cores_percent.map(|percent| format!("{percent}% of the cores")),
        memory_percent.map(|percent| format!("{percent}% of the memory")),
        megabits_per_second.map(|megabits| format!("{megabits} Mbit/s")),
        idle_minutes.map(|minutes| format!("only after {minutes} min without input")),
        spares_office_hours.then(|| "not in office hours".into()),
    ];
    let limits = limits.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"));
    let verb = if status.state == gleaner_channel::State::Working { "running" } else { "holding" };
    let mut lines = vec![format!("{}: {}", status.state, status.reason)];
    lines.extend(status.running.iter().map(|job| format!("{verb}: {job}")));
    for GridStatus { id, address, is_home, share, state, reason, .. } in
        status.grids.iter().filter(|_| status.grids.len() > 1)
    {
        let home = if *is_home { "home, " } else { "" };
        lines.push(format!("grid: {address} ({home}id {id}, share {share}), {state}: {reason}"));
    }
    lines.extend(limits.map(|limits| format!("your limits: {limits}")));
    lines.push(format!("contributed: {}", status.contributed));
    lines.extend(status.name.iter().map(|name| format!("worker: {name}, version {}", status.version)));
    if status
        .grids
        .iter()
        .map(|grid| grid.state)
        .chain([status.state])
        .any(|state| state == gleaner_channel::State::Offline)
    {
        lines.push("`gleaner-client doctor` checks the connection step by step".into());
    }
    lines.iter().map(|line| without_controls(line)).collect()
}

fn parse_percent(text: &str) -> Result<u8, &'static str> {
    gleaner_policy::parse_percent(text.trim()).filter(|percent| *percent > 0).ok_or("expected a share from 1% to 100%")
}
