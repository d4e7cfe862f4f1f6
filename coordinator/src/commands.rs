//! The command line.

mod audit;
mod dashboard;
mod doctor;
mod flow;
mod grid;
mod job_retry;
mod job_tasks;
mod jobs;
mod launch;
mod launch_target;
mod map_reduce;
mod needs_options;
mod policy;
mod relay;
mod release;
mod report;
mod report_flag;
mod retry_table;
mod run;
mod sort;
mod task_options;
mod upkeep;
mod word_count;
mod workers;

use crate::server::upkeep::{TRIAL_LOAD_COMMAND, answer_trials};
use crate::submit::with_grid;
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
pub use flow::{Workflow, check_foreign_job};
use gleaner_manual::{ManualCommand, examples_for};
use gleaner_worker::runner;
pub use grid::parse_socket_address;
pub use launch::{JobOptions, Target, job_name};
pub use report::{counter_rows, require_finished};
use std::ffi::OsString;

/// Turns this machine's cores, or an office's idle PCs, into one batch computer.
#[derive(Parser)]
#[command(version, mut_subcommands = examples_for!("gleaner"))]
#[command(after_help = "Examples:
  gleaner sort big.txt -o sorted.txt
  gleaner run --array 1-1000 -o results -- ./simulate --seed {}
  gleaner serve --data grid
  gleaner run --help")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Sort files, on this machine or on the grid that you are logged in to
    Sort(sort::SortArgs),
    /// Count the words in files
    #[command(name = "wordcount")]
    WordCount(word_count::WordCountArgs),
    /// Run a Hadoop Streaming job
    #[command(name = "mapreduce")]
    MapReduce(map_reduce::MapReduceArgs),
    /// Run, check or draw a workflow, which is a Petri net
    #[command(subcommand)]
    Flow(flow::FlowCommand),
    /// Run a program once, or once for each number, line, file or row
    Run(run::RunArgs),
    /// Run a program on every pair of some files
    Pairs(run::PairsArgs),
    /// Run the coordinator of a grid
    Serve(grid::ServeArgs),
    /// Carry the PCs of a branch office or a rack over one connection, and fetch each block once for them
    Relay(relay::RelayArgs),
    /// Print a line that lets a PC, a relay or a person join the grid
    Invite(grid::InviteArgs),
    /// Write a grid's state, blocks and releases to one file, even while it is serving
    Backup(upkeep::BackupArgs),
    /// Make a grid's folder from a backup
    Restore(upkeep::RestoreArgs),
    /// Read all of a stopped grid's records and blocks, and repair what can be repaired
    Check(upkeep::CheckArgs),
    /// Send job commands to a grid from now on
    #[command(after_help = "Example:\n  gleaner login INVITE")]
    Login {
        /// From `gleaner invite --role submitter`, or `--role admin`
        invite: String,
    },
    /// Run job commands on this machine again
    #[command(after_help = "Example:\n  gleaner logout")]
    Logout,
    /// Open the grid's dashboard in a browser, with a link that works once
    Dashboard(dashboard::DashboardArgs),
    /// Create, list or revoke the tokens with which scripts use the JSON API
    Token(dashboard::TokenArgs),
    /// List your jobs on the grid
    #[command(after_help = "Example:\n  gleaner jobs --json")]
    Jobs(report::JsonFlag),
    /// Show, wait for, fetch, cancel, retry or forget a job, or read its logs
    #[command(subcommand)]
    Job(jobs::JobCommand),
    /// List the grid's workers
    #[command(after_help = "Example:\n  gleaner workers --json")]
    Workers(report::JsonFlag),
    /// List the grid's relays
    #[command(after_help = "Example:\n  gleaner relays --json")]
    Relays(report::JsonFlag),
    /// Approve, label, drain, resume or revoke workers
    #[command(subcommand)]
    Worker(workers::WorkerCommand),
    /// Show or set when the PCs work, and how much
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
    /// Sign a new client, and roll it out to the PCs
    #[command(subcommand)]
    Release(release::ReleaseCommand),
    /// Explain why you, an invite or a coordinator cannot connect
    Doctor(doctor::DoctorArgs),
    /// List who ran and changed what, oldest first
    Audit(audit::AuditArgs),
    #[command(flatten)]
    Manual(ManualCommand),
    #[command(name = runner::COMMAND, hide = true)]
    Runner,
    #[command(name = TRIAL_LOAD_COMMAND, hide = true)]
    TrialLoad,
}

impl Cli {
    /// Ends the program on bad usage, or after printing help.
    pub fn read(arguments: Vec<OsString>) -> Result<Self> {
        Self::try_read(arguments).inspect_err(|error| {
            if let Some(usage) = error.downcast_ref::<clap::Error>() {
                usage.exit();
            }
        })
    }

    pub fn try_read(mut arguments: Vec<OsString>) -> Result<Self> {
        if arguments.get(1).is_some_and(|command| command == "mapreduce") {
            let flags: Vec<String> = arguments.drain(2..).map(|flag| flag.to_string_lossy().into_owned()).collect();
            arguments.extend(gleaner_streaming::respell(&flags)?.into_iter().map(OsString::from));
        }
        Ok(Self::try_parse_from(arguments)?)
    }

    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Sort(args) => args.run(),
            Command::WordCount(args) => args.run(),
            Command::MapReduce(args) => args.run(),
            Command::Flow(command) => command.run(),
            Command::Run(args) => args.run(),
            Command::Pairs(args) => args.run(),
            Command::Serve(args) => args.run(),
            Command::Relay(args) => args.run(),
            Command::Invite(args) => args.run(),
            Command::Login { invite } => grid::log_in(&invite),
            Command::Backup(args) => args.run(),
            Command::Restore(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::TrialLoad => answer_trials(),
            Command::Logout => crate::submit::log_out(),
            Command::Dashboard(args) => args.run(),
            Command::Token(args) => args.run(),
            Command::Jobs(json) => with_grid(false, async |link| jobs::list(link, json).await),
            Command::Job(command) => with_grid(command.waits(), async |link| command.run(link).await),
            Command::Workers(json) => with_grid(false, async |link| workers::list(link, json).await),
            Command::Relays(json) => with_grid(false, async |link| relay::list(link, json).await),
            Command::Worker(command) => with_grid(false, async |link| command.run(link).await),
            Command::Policy(command) => command.run(),
            Command::Release(command) => command.run(),
            Command::Doctor(args) => args.run(),
            Command::Audit(args) => with_grid(false, async |link| args.run(link).await),
            Command::Manual(command) => command.run(Self::command()),
            Command::Runner => runner::serve_tasks(),
        }
    }
}

#[test]
fn every_command_has_help_and_the_examples_and_the_docs_parse() {
    gleaner_manual_checks::check(Cli::command(), |words| Cli::try_read(words).map(drop));
}

/// A command's options are defined only when it is used, and the doc comment of their struct would then replace its summary.
#[test]
fn options_keep_their_commands_summary() {
    let (listed, mut built) = (Cli::command(), Cli::command());
    built.build();
    for (listed, built) in listed.get_subcommands().zip(built.get_subcommands()) {
        assert_eq!(listed.get_about(), built.get_about());
    }
}
