//! `gleaner jobs` and `gleaner job`.

use super::job_retry::RetryArgs;
use super::job_tasks::{FetchArgs, LogsArgs, wait};
use super::report::{JsonFlag, counter_rows, date};
use super::report_flag::ReportFlag;
use crate::html_report::ReportFile;
use crate::submit;
use anyhow::Result;
use clap::{Args, Subcommand};
use gleaner_core::{JobId, JobState, JobStatus, TaskCounts, say};
use gleaner_net::Link;
use gleaner_net::protocol::Request;
use indicatif::DecimalBytes;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  gleaner job show 12
  gleaner job fetch 12 -o results")]
pub enum JobCommand {
    /// Show a job's state and progress
    #[command(after_help = "Example:\n  gleaner job show 12")]
    Show(Watched),
    /// Wait until a job ends, and fail unless it finished
    #[command(after_help = "Example:\n  gleaner job wait 12 --report job.html")]
    Wait(Watched),
    /// Write a job's result. It waits for the job, but of a running sweep it takes the tasks that have ended
    #[command(after_help = "Example:\n  gleaner job fetch 12 -o results --wait")]
    Fetch(FetchArgs),
    /// Print what a job's programs have printed, those still running too
    #[command(after_help = "Example:\n  gleaner job logs 12 --failed")]
    Logs(LogsArgs),
    /// Run a job's failed and unfinished tasks again
    #[command(after_help = "Example:\n  gleaner job retry 12 --file fit.py")]
    Retry(RetryArgs),
    /// Stop a job
    #[command(after_help = "Example:\n  gleaner job cancel 12")]
    Cancel {
        /// The jobs' numbers, as `gleaner jobs` shows them
        #[arg(required = true, value_name = "ID")]
        ids: Vec<u64>,
        #[command(flatten)]
        json: JsonFlag,
    },
    /// Delete jobs that have ended, and their results, from the coordinator
    #[command(after_help = "Example:\n  gleaner job forget 12 13")]
    Forget {
        /// The jobs' numbers, as `gleaner jobs` shows them
        #[arg(required = true, value_name = "ID")]
        ids: Vec<u64>,
    },
    #[command(hide = true)]
    List(JsonFlag),
}

#[derive(Args)]
pub struct Target {
    /// The job's number, as `gleaner jobs` shows it
    id: u64,
    #[command(flatten)]
    json: JsonFlag,
}

#[derive(Args)]
pub struct Watched {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    report: ReportFlag,
}

impl JobCommand {
    pub fn waits(&self) -> bool {
        matches!(self, Self::Wait(_) | Self::Fetch(_))
    }

    pub async fn run(self, link: &Link) -> Result<()> {
        match self {
            Self::Show(Watched { target: Target { id, json }, report }) => {
                let report = report.open_for(link, JobId(id), None).await?;
                let status = submit::status(link, JobId(id)).await?;
                ReportFile::fetch_after(report, link, JobId(id), json.print(&status, details(&status))).await
            }
            Self::Wait(Watched { target: Target { id, json }, report }) => {
                let report = report.open_for(link, JobId(id), None).await?;
                ReportFile::fetch_after(report, link, JobId(id), wait(link, JobId(id), json).await).await
            }
            Self::Fetch(args) => args.run(link).await,
            Self::Logs(args) => args.run(link).await,
            Self::Retry(args) => args.run(link).await,
            Self::List(json) => list(link, json).await,
            Self::Cancel { ids, json } => {
                for id in ids {
                    let status: JobStatus = link.ask(&Request::Cancel(JobId(id))).await?;
                    if status.state != JobState::Cancelled {
                        say!("job {id} had already {}", status.state);
                    }
                    json.print(&status, [])?;
                }
                Ok(())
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
    rows.extend(status.awaits_fetch.then(|| "expires\tnot until its submitter has fetched the whole result".into()));
    rows.extend(status.expires_unix_ms.map(|unix_ms| format!("expires\t{}", date(unix_ms))));
    rows.extend(counter_rows(status).map(|counter| format!("counter\t{counter}")));
    rows.extend(status.reason.iter().map(|reason| format!("reason\t{reason}")));
    rows
}
