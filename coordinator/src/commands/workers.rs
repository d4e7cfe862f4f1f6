//! `gleaner workers` and `gleaner worker`.

use super::report::JsonFlag;
use crate::server::parse_label;
use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use gleaner_core::units::show_size;
use gleaner_core::{bad_input, say};
use gleaner_net::Link;
use gleaner_net::protocol::{Request, WorkerStatus};

#[derive(Subcommand)]
#[command(after_help = "Examples:
  gleaner worker approve --all
  gleaner worker drain 'lab-*'")]
pub enum WorkerCommand {
    /// Let PCs that joined with no secret take tasks, and print their names
    #[command(after_help = "Example:\n  gleaner worker approve 'lab-*'")]
    Approve(Waiting),
    /// Turn away PCs that await approval, and print their names
    #[command(after_help = "Example:\n  gleaner worker reject guest-laptop")]
    Reject(Waiting),
    /// Give workers labels, by which jobs and the policy can name them
    #[command(group = ArgGroup::new("change").required(true).multiple(true))]
    #[command(after_help = "Example:\n  gleaner worker label 'lab-*' --add matlab,east")]
    Label {
        /// In quotes, * stands for any characters
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// Labels to give
        #[arg(long, value_name = "LABEL", value_delimiter = ',', value_parser = parse_label, group = "change")]
        add: Vec<String>,
        /// Labels to take back. Those in a PC's own settings stay
        #[arg(long, value_name = "LABEL", value_delimiter = ',', value_parser = parse_label, group = "change")]
        remove: Vec<String>,
    },
    /// Let a worker finish its tasks, and give it no more
    #[command(after_help = "Example:\n  gleaner worker drain 'lab-*'")]
    Drain {
        /// As `gleaner workers` shows it. In quotes, * stands for any characters
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Give a drained worker tasks again
    #[command(after_help = "Example:\n  gleaner worker resume 'lab-*'")]
    Resume {
        /// As `gleaner workers` shows it. In quotes, * stands for any characters
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Shut a worker, a relay or a person out of the grid for good
    #[command(after_help = "Example:\n  gleaner worker revoke lost-laptop")]
    Revoke {
        /// The worker's, the relay's or the person's name
        name: String,
    },
    #[command(hide = true)]
    List(JsonFlag),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Waiting {
    /// In quotes, * stands for any characters
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// All that `gleaner workers` lists as unapproved
    #[arg(long)]
    all: bool,
}

impl WorkerCommand {
    pub async fn run(self, link: &Link) -> Result<()> {
        match self {
            Self::Approve(waiting) => waiting.decide(link, true).await,
            Self::Reject(waiting) => waiting.decide(link, false).await,
            Self::Label { names, add, remove } => {
                let (added, removed) = (add.into_iter().collect(), remove.into_iter().collect());
                link.ask(&Request::Label { workers: names, added, removed }).await
            }
            Self::Drain { names } => drain(link, names, true).await,
            Self::Resume { names } => drain(link, names, false).await,
            Self::List(json) => list(link, json).await,
            Self::Revoke { name } => {
                let copies: Vec<String> = link.ask(&Request::Revoke { member: name }).await?;
                if !copies.is_empty() {
                    say!("these were cloned from it, and remain workers: {}", copies.join(", "));
                }
                Ok(())
            }
        }
    }
}

async fn drain(link: &Link, names: Vec<String>, draining: bool) -> Result<()> {
    for worker in names {
        link.ask::<()>(&Request::Drain { worker, draining }).await?;
    }
    Ok(())
}

impl Waiting {
    async fn decide(self, link: &Link, approves: bool) -> Result<()> {
        let workers = if self.all { vec!["*".into()] } else { self.names };
        let names: Vec<String> = link.ask(&Request::Decide { workers, approves }).await?;
        match (names.is_empty(), approves || self.all) {
            (true, true) => say!("no such worker is awaiting approval"),
            (true, false) => {
                return Err(bad_input!(
                    "no such worker is awaiting approval; `gleaner worker revoke` removes any other"
                ));
            }
            (false, _) => {}
        }
        JsonFlag::default().print(&(), names)
    }
}

pub async fn list(link: &Link, json: JsonFlag) -> Result<()> {
    let workers: Vec<WorkerStatus> = link.ask(&Request::Workers).await?;
    let rows = workers.iter().filter(|worker| worker.state != "revoked").map(|worker| {
        let WorkerStatus { name, state, platform, cores, gpus, tasks_running, tasks_finished, .. } = worker;
        let (memory, disk, labels) = (show_size(worker.memory_bytes), show_size(worker.disk_bytes), worker.labels.join(","));
        let [version, relay, reason] = [&worker.version, &worker.relay, &worker.reason].map(|text| text.as_deref().unwrap_or_default());
        format!("{name}\t{state}\t{platform}\t{version}\t{cores}\t{memory}\t{disk}\t{gpus}\t{tasks_running}\t{tasks_finished}\t{labels}\t{relay}\t{reason}")
    });
    let heading = "NAME\tSTATE\tPLATFORM\tVERSION\tCORES\tMEMORY\tDISK\tGPUS\tRUNNING\tFINISHED\tLABELS\tRELAY\tREASON";
    json.print(&workers, [heading.into()].into_iter().chain(rows))
}
