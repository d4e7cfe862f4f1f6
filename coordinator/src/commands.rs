//! The command line.

mod grid;
mod jobs;
mod launch;
mod report;
mod sort;
mod workers;

use anyhow::Result;
use clap::{Parser, Subcommand};
use gleaner_client::{RUNNER_COMMAND, run_async, serve_tasks};
use gleaner_net::Link;

/// Turns this machine's cores, or an office's idle PCs, into one batch computer.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Sort files, on this machine or on the grid that you are logged in to
    Sort(sort::SortArgs),
    /// Run the coordinator of a grid
    Serve(grid::ServeArgs),
    /// Print a line that lets a PC or a person join the grid
    Invite(grid::InviteArgs),
    /// Send job commands to a grid from now on
    Login { invite: String },
    /// Run job commands on this machine again
    Logout,
    /// List your jobs on the grid
    Jobs(report::JsonFlag),
    /// Show, wait for, fetch, cancel or forget a job
    #[command(subcommand)]
    Job(jobs::JobCommand),
    /// List the grid's workers
    Workers(report::JsonFlag),
    /// Drain, resume or revoke a worker
    #[command(subcommand)]
    Worker(workers::WorkerCommand),
    #[command(name = RUNNER_COMMAND, hide = true)]
    Runner,
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Sort(args) => args.run(),
            Command::Serve(args) => args.run(),
            Command::Invite(args) => args.run(),
            Command::Login { invite } => grid::log_in(&invite),
            Command::Logout => crate::submit::log_out(),
            Command::Jobs(json) => with_grid(async |link| jobs::list(link, json).await),
            Command::Job(command) => with_grid_or_wait(command.waits(), async |link| command.run(link).await),
            Command::Workers(json) => with_grid(async |link| workers::list(link, json).await),
            Command::Worker(command) => with_grid(async |link| command.run(link).await),
            Command::Runner => serve_tasks(),
        }
    }
}

/// Runs an exchange with the grid that this user is logged in to.
fn with_grid<T>(exchange: impl AsyncFnOnce(&Link) -> Result<T>) -> Result<T> {
    with_grid_or_wait(false, exchange)
}

fn with_grid_or_wait<T>(waits_for_coordinator: bool, exchange: impl AsyncFnOnce(&Link) -> Result<T>) -> Result<T> {
    run_async(false, 1, async {
        let link = crate::submit::connect(waits_for_coordinator).await?;
        let outcome = exchange(&link).await;
        link.close().await;
        outcome
    })
}
