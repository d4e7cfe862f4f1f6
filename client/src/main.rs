//! `gleaner-client`: lends this PC to a grid.

mod client;
mod clock;
mod doctor;
mod further;
mod identity;
mod link;
mod owner;
mod roster;
mod steward;
mod terminal;
mod update;
mod visitors;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use client::Options;
use gleaner_channel::{GridChange, Pause, Request};
use gleaner_core::exit_status;
use gleaner_manual::{ManualCommand, examples_for};
use gleaner_worker::{WorkerOptions, runner};
use std::process::ExitCode;
use std::time::Duration;

/// Lends this PC to a Gleaner grid.
#[derive(Parser)]
#[command(version = env!("CLIENT_VERSION"), mut_subcommands = examples_for!("gleaner-client"))]
#[command(after_help = "Examples:
  gleaner-client run --join INVITE
  gleaner-client status
  gleaner-client pause --for 2h")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Enrol this PC in a grid
    #[command(after_help = "Examples:
  gleaner-client join INVITE
  gleaner-client join - --also --share 50 < invite.txt")]
    Join {
        /// From `gleaner invite`, or - to read one from standard input
        invite: String,
        /// Serve this grid beside those that it has, instead of making it the home
        #[arg(long)]
        also: bool,
        /// That grid's weight against the others', from 1 to 1000 [default: 100]
        #[arg(long, value_name = "N", requires = "also", value_parser = parse_share)]
        share: Option<u16>,
    },
    /// Change a grid's weight against the others'
    #[command(after_help = "Example:\n  gleaner-client share lab.example 300")]
    Share {
        /// Its address, host or id, as `status` shows them
        grid: String,
        /// From 1 to 1000. Each starts with 100
        #[arg(value_parser = parse_share)]
        share: u16,
    },
    /// Give a grid its tasks back, and forget it
    #[command(after_help = "Example:\n  gleaner-client leave lab.example")]
    Leave {
        /// Its address, host or id, as `status` shows them
        grid: String,
    },
    /// Take tasks until stopped
    #[command(after_help = "Examples:
  gleaner-client run --join INVITE
  gleaner-client run --headless --always --cores 4")]
    Run(RunArgs),
    /// Say what this PC is doing, and why
    #[command(after_help = "Example:\n  gleaner-client status --json")]
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Explain why this PC does not connect, or does not work
    #[command(after_help = "Examples:
  gleaner-client doctor
  gleaner-client doctor INVITE")]
    Doctor {
        /// Try this invite instead, or - to read one from standard input. That does not use it up
        invite: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Give the tasks back, and take no more for a while
    #[command(after_help = "Examples:
  gleaner-client pause --for 2h
  gleaner-client pause --until-tomorrow")]
    Pause {
        /// How long, up to a week
        #[arg(long = "for", value_name = "TIME", value_parser = parse_pause, default_value = "1h")]
        time: Duration,
        /// Until the next 06:00
        #[arg(long, conflicts_with = "time")]
        until_tomorrow: bool,
    },
    /// End your pause
    #[command(after_help = "Example:\n  gleaner-client resume")]
    Resume,
    /// Let this PC do less than the administrator's policy allows
    #[command(after_help = "Examples:
  gleaner-client limit --cores 50% --spare-office-hours
  gleaner-client limit --clear")]
    Limit(terminal::LimitArgs),
    #[command(flatten)]
    Manual(ManualCommand),
    /// What the installers and the service manager run
    #[command(subcommand, hide = true)]
    Service(ServiceCommand),
    #[command(name = runner::COMMAND, hide = true)]
    Runner,
    #[cfg(target_os = "linux")]
    #[command(name = runner::nursery::COMMAND, hide = true)]
    Nursery,
}

#[derive(Args)]
struct RunArgs {
    /// First join with this invite. Giving it again at each start is harmless
    #[arg(long, value_name = "INVITE")]
    join: Option<String>,
    /// Show no tray icon
    #[arg(long)]
    headless: bool,
    /// Work whether or not someone is at the PC, unless the grid's policy says otherwise
    #[arg(long)]
    always: bool,
    /// Cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    cores: Option<u16>,
    #[command(flatten)]
    worker: WorkerOptions,
}

#[derive(Subcommand)]
enum ServiceCommand {
    Run,
    Prepare {
        invite: Option<String>,
    },
    #[cfg(unix)]
    Change,
    Remove,
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Join { invite, also: false, .. } => terminal::join(invite),
        Command::Join { invite, share, .. } => terminal::grids::add_grid(invite, share),
        Command::Share { grid, share } => terminal::grids::change_grids(GridChange::Share { grid, share }),
        Command::Leave { grid } => terminal::grids::change_grids(GridChange::Leave { grid }),
        Command::Run(args) => run(args),
        Command::Status { json } => terminal::ask(Request::Status, json),
        Command::Pause { until_tomorrow: true, .. } => terminal::ask(Request::Pause(Pause::UntilTomorrow), false),
        Command::Pause { time, .. } => {
            terminal::ask(Request::Pause(Pause::Seconds(time.as_secs().try_into().unwrap_or(u32::MAX))), false)
        }
        Command::Doctor { invite, json } => doctor::run(invite, json),
        Command::Resume => terminal::ask(Request::Resume, false),
        Command::Limit(args) => args.run(),
        Command::Service(ServiceCommand::Run) => run_service(),
        Command::Service(ServiceCommand::Prepare { invite }) => {
            gleaner_service::prepare(invite.as_deref()).inspect(|()| {
                // Without the filters the sandbox fails its self-test, and the PC still serves for built-in tasks.
                #[cfg(windows)]
                if let Err(error) = gleaner_sandbox::close_network_to_tasks_of(gleaner_core::windows::SERVICE_NAME) {
                    gleaner_core::say!("gleaner-client: the network cannot be closed to tasks: {error}");
                }
            })
        }
        #[cfg(unix)]
        Command::Service(ServiceCommand::Change) => terminal::grids::change_service(),
        Command::Service(ServiceCommand::Remove) => {
            // A first install runs this too, and must not fail where the filtering engine is off.
            #[cfg(windows)]
            if let Err(error) = gleaner_sandbox::remove_network_filters() {
                gleaner_core::say!("gleaner-client: network filters may be left: {error}");
            }
            gleaner_service::remove()
        }
        Command::Manual(command) => command.run(Cli::command()),
        Command::Runner => runner::serve_tasks(),
        #[cfg(target_os = "linux")]
        Command::Nursery => runner::nursery::serve(),
    };
    exit_status("gleaner-client", outcome.map_err(|error| gleaner_doctor::refer_to_doctor("gleaner-client", error)))
}

fn run(RunArgs { join, headless, always, cores, worker }: RunArgs) -> Result<()> {
    let invite = join.map(|invite| invite.parse()).transpose()?;
    let options = Options {
        folder: identity::own_folder()?,
        is_service: false,
        is_unattended: !headless && has_desktop(),
        always,
        cores,
        worker,
    };
    update::launch(options, invite, !headless, Box::pin(std::future::pending()))
}

/// With a tray, a PC that has not joined can be joined from its menu.
fn has_desktop() -> bool {
    cfg!(windows) || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some())
}

fn parse_share(text: &str) -> Result<u16> {
    roster::checked(text.parse().unwrap_or(0))
}

fn parse_pause(text: &str) -> Result<Duration> {
    let time = humantime::parse_duration(text)?;
    anyhow::ensure!(time <= owner::PAUSE_MAX, "a pause lasts a week at most");
    Ok(time)
}

fn run_service() -> Result<()> {
    let serve = |stop| {
        let (folder, worker) = (gleaner_service::folder(), WorkerOptions::default());
        update::launch(
            Options { folder, is_service: true, is_unattended: true, always: false, cores: None, worker },
            None,
            false,
            stop,
        )
    };
    if update::is_launched() { serve(Box::pin(std::future::pending())) } else { gleaner_service::run(serve) }
}

#[test]
fn every_command_has_help_and_the_examples_and_the_docs_parse() {
    gleaner_manual_checks::check(Cli::command(), |words| Ok(Cli::try_parse_from(words).map(drop)?));
}
