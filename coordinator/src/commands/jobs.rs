//! `gleaner jobs` and `gleaner job`.

use super::launch::{note_detaching, refuse_json_beside_result};
use super::report::JsonFlag;
use crate::budget::Budget;
use crate::files::Output;
use crate::submit;
use anyhow::Result;
use clap::{Args, Subcommand};
use gleaner_core::units::parse_memory;
use gleaner_core::{JobId, JobState, JobStatus, TaskCounts};
use gleaner_net::Link;
use gleaner_net::protocol::Request;
use indicatif::DecimalBytes;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum JobCommand {
    /// Show a job's state and progress
    Show(Target),
    /// Wait until a job ends, and fail unless it finished
    Wait(Target),
    /// Wait for a job and write its result
    Fetch {
        #[command(flatten)]
        target: Target,
        /// The file to write, or - for standard output [default: the -o that the job was given]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
        /// The most memory to use [default: half of this machine's]
        #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
        memory: Option<u64>,
    },
    /// Stop a job
    Cancel(Target),
    /// Delete jobs that have ended, and their results, from the coordinator
    Forget {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<u64>,
    },
}

#[derive(Args)]
pub struct Target {
    id: u64,
    #[command(flatten)]
    json: JsonFlag,
}

impl JobCommand {
    pub fn waits(&self) -> bool {
        matches!(self, Self::Wait(_) | Self::Fetch { .. })
    }

    pub async fn run(self, link: &Link) -> Result<()> {
        match self {
            Self::Show(Target { id, json }) => {
                let status = submit::status(link, JobId(id)).await?;
                json.print(&status, details(&status))
            }
            Self::Wait(Target { id, json }) => json.conclude(&submit::wait(link.clone(), JobId(id)).await?),
            Self::Fetch { target: Target { id, json }, output, memory } => {
                let remembered = submit::status(link, JobId(id)).await?.output.map(PathBuf::from);
                let path = output.or(remembered).unwrap_or_else(|| "-".into());
                refuse_json_beside_result(json, &path)?;
                note_detaching(JobId(id));
                let pager = Budget::new(memory, 1).pager;
                json.conclude(&submit::download(link, JobId(id), Output::create(&path)?, &pager).await?)
            }
            Self::Cancel(Target { id, json }) => {
                let status: JobStatus = link.ask(&Request::Cancel(JobId(id))).await?;
                if status.state != JobState::Cancelled {
                    eprintln!("job {id} had already {}", status.state);
                }
                json.print(&status, [])
            }
            Self::Forget { ids } => {
                for id in ids {
                    link.ask::<()>(&Request::Forget(JobId(id))).await?;
                }
                Ok(())
            }
        }
    }
}

pub async fn list(link: &Link, json: JsonFlag) -> Result<()> {
    let jobs: Vec<JobStatus> = link.ask(&Request::Jobs).await?;
    let rows = jobs.iter().map(|JobStatus { id, state, tasks, seconds, submitter, name, .. }| {
        format!("{id}\t{state}\t{}/{}\t{seconds:.1}\t{submitter}\t{name}", tasks.finished, tasks.total)
    });
    json.print(&jobs, ["ID\tSTATE\tTASKS\tSECONDS\tSUBMITTER\tNAME".into()].into_iter().chain(rows))
}

fn details(status: &JobStatus) -> Vec<String> {
    let TaskCounts { total, running, finished, failed, cancelled, retried } = status.tasks;
    let (sent, received) = (DecimalBytes(status.bytes_to_workers), DecimalBytes(status.bytes_from_workers));
    let mut rows = vec![
        format!("job\t{}: {}, by {}", status.id, status.name, status.submitter),
        format!("state\t{}", status.state),
        format!("plan\t{}", status.plan),
        format!(
            "tasks\t{finished} of {total} finished, {running} running, {failed} failed, {cancelled} cancelled, {retried} retried"
        ),
        format!("seconds\t{:.1}", status.seconds),
        format!("traffic\t{sent} to workers, {received} from workers"),
    ];
    rows.extend(status.output.iter().map(|output| format!("output\t{output}")));
    rows.extend(status.reason.iter().map(|reason| format!("reason\t{reason}")));
    rows
}
