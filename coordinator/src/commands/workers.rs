//! `gleaner workers` and `gleaner worker`.

use super::report::JsonFlag;
use anyhow::Result;
use clap::Subcommand;
use gleaner_core::units::show_size;
use gleaner_net::Link;
use gleaner_net::protocol::{Request, WorkerStatus};

#[derive(Subcommand)]
pub enum WorkerCommand {
    /// Let a worker finish its tasks, and give it no more
    Drain { name: String },
    /// Give a drained worker tasks again
    Resume { name: String },
    /// Shut a worker, or a person, out of the grid for good
    Revoke { name: String },
}

impl WorkerCommand {
    pub async fn run(self, link: &Link) -> Result<()> {
        let request = match self {
            Self::Drain { name } => Request::Drain { worker: name, draining: true },
            Self::Resume { name } => Request::Drain { worker: name, draining: false },
            Self::Revoke { name } => Request::Revoke { member: name },
        };
        link.ask(&request).await
    }
}

pub async fn list(link: &Link, json: JsonFlag) -> Result<()> {
    let workers: Vec<WorkerStatus> = link.ask(&Request::Workers).await?;
    let rows = workers.iter().map(|worker| {
        let WorkerStatus { name, state, platform, cores, gpus, tasks_running, tasks_finished, .. } = worker;
        let (memory, disk, labels) = (show_size(worker.memory_bytes), show_size(worker.disk_bytes), worker.labels.join(","));
        let reason = worker.reason.as_deref().unwrap_or_default();
        format!("{name}\t{state}\t{platform}\t{cores}\t{memory}\t{disk}\t{gpus}\t{tasks_running}\t{tasks_finished}\t{labels}\t{reason}")
    });
    let heading = "NAME\tSTATE\tPLATFORM\tCORES\tMEMORY\tDISK\tGPUS\tRUNNING\tFINISHED\tLABELS\tREASON";
    json.print(&workers, [heading.into()].into_iter().chain(rows))
}
