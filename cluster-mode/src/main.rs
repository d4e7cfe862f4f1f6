//! `gleaner-cluster`: runs a job on a cluster's nodes.
//!
//! The process that the user starts is the *head*. It plans the job and runs the scheduler, and starts a *node*
//! process on each node. Those run the tasks, and keep their blocks in the memory tier.

mod head;
mod node;
mod protocol;
mod section;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use gleaner_core::units::parse_memory;
use gleaner_core::{bad_input, exit_status, say};
use gleaner_launch::Placement;
use gleaner_manual::{ManualCommand, examples_for};
use gleaner_memory::Fabric;
use gleaner_worker::{WorkerOptions, runner};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const JOB_COMMANDS: [&str; 6] = ["sort", "wordcount", "mapreduce", "run", "pairs", "flow"];
/// `EX_TEMPFAIL`, which asks for another try later.
const SAVED: u8 = 75;

/// Runs a Gleaner job on the nodes of a Slurm or PBS allocation, on hosts reached by ssh, or on this machine.
#[derive(Parser)]
#[command(
    version,
    mut_subcommands = examples_for!("gleaner-cluster"),
    override_usage = "gleaner-cluster [OPTIONS] JOB-COMMAND...\n       gleaner-cluster [OPTIONS] join INVITE",
    after_help = "A job command is one of gleaner's: sort, wordcount, mapreduce, run, pairs or flow run. A whole `hadoop jar` command may stand in its place.

Examples:
  gleaner-cluster sort big.txt -o sorted.txt
  gleaner-cluster --hosts node[1-4] --state state wordcount books/ -o counts.tsv
  gleaner-cluster --nodes 2 run --array 1-1000 -o results -- ./simulate --seed {}"
)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
struct Options {
    #[command(flatten)]
    placement: Placement,
    /// Each node's part of the memory tier [default: half of what the allocation gives it]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    node_memory: Option<u64>,
    /// A folder on each node's own disk, for what does not fit [default: TMPDIR or /var/tmp, unless it is in RAM]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Save the job here before the time limit or on SIGTERM, and go on from here if it was saved before
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    #[command(flatten)]
    fabric: Fabric,
}

#[derive(Subcommand)]
enum Command {
    /// Lend the nodes to a grid as workers, until the time runs out
    #[command(after_help = "Example:\n  gleaner-cluster --hosts node[1-4] --time-limit 8h join INVITE --label cluster")]
    Join {
        /// It needs a use for each node. The variable keeps it out of the command line, which others can see
        #[arg(env = "GLEANER_INVITE", hide_env_values = true)]
        invite: String,
        #[command(flatten)]
        worker: WorkerOptions,
    },
    #[command(flatten)]
    Manual(ManualCommand),
    #[command(name = node::COMMAND, hide = true)]
    Node,
    #[command(name = runner::COMMAND, hide = true)]
    Runner,
    #[command(external_subcommand)]
    Job(Vec<OsString>),
}

fn main() -> ExitCode {
    let Cli { options, command } = Cli::parse();
    let outcome = match command {
        Command::Job(words) => run_job(options, words),
        Command::Join { invite, worker } => head::lend(&options, invite, worker),
        Command::Manual(command) => command.run(with_job_commands(Cli::command())),
        Command::Node => node::serve(),
        Command::Runner => runner::serve_tasks(),
    };
    match outcome {
        Err(saved) if saved.is::<head::Saved>() => {
            say!("gleaner-cluster: {saved}");
            ExitCode::from(SAVED)
        }
        outcome => exit_status("gleaner-cluster", outcome),
    }
}

fn run_job(options: Options, words: Vec<OsString>) -> Result<()> {
    let arguments = job_arguments(&words)?;
    let cluster = head::Cluster::new(options, &words);
    let outcome = gleaner::site::run_command(arguments, cluster.clone());
    cluster.close(outcome)
}

fn job_arguments(words: &[OsString]) -> Result<Vec<OsString>> {
    // A whole command may follow, as it would follow `srun`.
    let is = |word: &OsString, program: &str| Path::new(word).ends_with(program);
    let words = &match words {
        [first, rest @ ..] if is(first, "gleaner") && !rest.is_empty() => rest.to_vec(),
        [first, jar, ..] if (is(first, "hadoop") || is(first, "yarn")) && jar == "jar" => {
            [&["mapreduce".into()], &words[1..]].concat()
        }
        [first, second, rest @ ..] if is(first, "mapred") && second == "streaming" => {
            [&["mapreduce".into()], rest].concat()
        }
        _ => words.to_vec(),
    }[..];
    if !JOB_COMMANDS.iter().any(|command| words[0] == *command) {
        return Err(bad_input!("{} is not a job command; those are {}", words[0].display(), JOB_COMMANDS.join(", ")));
    }
    let own = Options::augment_args(clap::Command::default());
    let is_own = |name: &&str| own.get_arguments().any(|option| option.get_long() == Some(name));
    let options = words.iter().take_while(|word| *word != "--").filter_map(|word| word.to_str()?.strip_prefix("--"));
    if let Some(name) = options.filter_map(|option| option.split('=').next()).find(is_own) {
        return Err(bad_input!("--{name} is the cluster's option, so it goes before `{}`", words[0].display()));
    }
    Ok([&["gleaner-cluster".into()], words].concat())
}

/// `Cli` passes them on unread, but completions and man pages need their options.
fn with_job_commands(program: clap::Command) -> clap::Command {
    let gleaner = gleaner::site::Cli::command();
    program.subcommands(JOB_COMMANDS.iter().filter_map(|name| gleaner.find_subcommand(name)))
}

#[test]
fn every_command_has_help_and_the_examples_and_the_docs_parse() {
    gleaner_manual_checks::check(Cli::command(), |words| match Cli::try_parse_from(words)?.command {
        Command::Job(words) => gleaner::site::Cli::try_read(job_arguments(&words)?).map(drop),
        _ => Ok(()),
    });
}
