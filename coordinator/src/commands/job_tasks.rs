//! `gleaner job wait`, `fetch` and `logs`.

use super::launch::{note_detaching, refuse_json_beside_result};
use super::report::JsonFlag;
use super::report_flag::ReportFlag;
use crate::budget::Budget;
use crate::delivery::Delivery;
use crate::html_report::ReportFile;
use crate::programs::{Collector, Destination, equipment_of, write_log};
use crate::submit::{self, TaskQuery};
use anyhow::Result;
use clap::Args;
use gleaner_core::units::parse_memory;
use gleaner_core::{Data, JobId, JobState, Sequence, TaskId, bad_input, say};
use gleaner_net::Link;
use gleaner_net::protocol::{Description, Request, Tails};
use gleaner_scheduler::bags::Launch;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct FetchArgs {
    /// The job's number, as `gleaner jobs` shows it
    pub id: u64,
    /// Where to write it, or - for standard output [default: the -o that the job was given]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Wait for all of a job's programs, rather than take those that have ended
    #[arg(long)]
    pub wait: bool,
    /// The most memory to use [default: half of this machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    pub memory: Option<u64>,
    #[command(flatten)]
    pub report: ReportFlag,
    #[command(flatten)]
    pub json: JsonFlag,
}

#[derive(Args)]
pub struct LogsArgs {
    /// The job's number, as `gleaner jobs` shows it
    id: u64,
    /// Only this task, counted from 1
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    task: Option<u64>,
    /// Only the tasks that failed
    #[arg(long)]
    failed: bool,
}

impl FetchArgs {
    pub async fn run(self, link: &Link) -> Result<()> {
        let job = JobId(self.id);
        let report = self.report.open_for(link, job, self.output.as_deref()).await?;
        ReportFile::fetch_after(report, link, job, self.fetch(link).await).await
    }

    async fn fetch(self, link: &Link) -> Result<()> {
        let (job, pager) = (JobId(self.id), Budget::new(self.memory, 1).pager);
        let before = submit::status(link, job).await?;
        let path = self.output.or(before.output.map(PathBuf::from)).unwrap_or_else(|| "-".into());
        refuse_json_beside_result(self.json, &path)?;
        note_detaching(job);
        let bag = describe(link, job).await?.bag;
        if before.result_parts.is_some() {
            return self.json.conclude(&submit::download(link, job, Delivery::create(&bag, &path)?, &pager).await?);
        }
        let is_partial = before.state == JobState::Running && !self.wait;
        let collector = Collector::new(&bag, Destination::create(&path)?, Some(job), is_partial)?;
        let status = submit::download_tasks(link, job, collector, !is_partial, &pager).await?;
        if status.state != JobState::Running {
            return self.json.conclude(&status);
        }
        let (ended, total) = (status.tasks.finished + status.tasks.failed, status.tasks.total);
        say!("job {job} is still running, so this is {ended} of its {total} tasks; --wait waits for the rest");
        self.json.print(&status, [])
    }
}

impl LogsArgs {
    pub async fn run(self, link: &Link) -> Result<()> {
        let job = JobId(self.id);
        let status = submit::status(link, job).await?;
        if equipment_of(&mut describe(link, job).await?.bag.decode()?).is_err() {
            return Err(bad_input!("job {job} runs no programs, so it has no logs; see `gleaner job show {job}`"));
        }
        if self.task > Some(status.tasks.total) {
            return Err(bad_input!("job {job} has only {} tasks", status.tasks.total));
        }
        let positions = self.task.map_or(0..u64::MAX, |number| number - 1..number);
        // Asked first, so that a task that ends meanwhile is not missed.
        let mut running: Vec<(TaskId, String, Tails)> = link.ask(&Request::LiveOutput(job)).await?;
        running.retain(|(task, ..)| positions.contains(&task.0) && !self.failed);
        running.sort_by_key(|(task, ..)| *task);

        let query = TaskQuery { job, sequence: Sequence::SoFar, positions, with_files: false };
        let mut tasks = submit::fetch_tasks(link, query, &Budget::new(None, 1).pager);
        while let Some(task) = tasks.recv().await.transpose()? {
            running.retain(|(other, ..)| *other != task.report.task);
            let state = match &task.report.outcome.failure {
                Some(cause) => format!("failed on {}: {cause}", task.report.worker),
                // A built-in step has no log.
                None if self.failed || task.report.outputs.len() == 1 => continue,
                None => format!("finished on {}", task.report.worker),
            };
            let state = if task.report.kind.is_empty() { state } else { format!("({}) {state}", task.report.kind) };
            print_log(task.report.task, &state, &task.stdout, &task.stderr)?;
        }
        for (task, worker, Tails { stdout, stderr }) in running {
            print_log(task, &format!("is running on {worker}"), &stdout.into(), &stderr.into())?;
        }
        Ok(())
    }
}

/// Waits for the job, and summarises its failures.
pub async fn wait(link: &Link, job: JobId, json: JsonFlag) -> Result<()> {
    let status = submit::wait(link.clone(), job).await?;
    if status.result_parts.is_none() && status.tasks.failed > 0 {
        let collector = Collector::new(&describe(link, job).await?.bag, Destination::Nowhere, Some(job), false)?;
        submit::download_tasks(link, job, collector, false, &Budget::new(None, 1).pager).await?;
    }
    json.conclude(&status)
}

pub async fn describe(link: &Link, job: JobId) -> Result<Description> {
    link.ask(&Request::Describe { job, record: None }).await
}

fn print_log(task: TaskId, state: &str, stdout: &Data, stderr: &Data) -> io::Result<()> {
    let (mut out, mut stdout) = (io::stdout().lock(), stdout.clone());
    writeln!(out, "== task {} {state}", Launch::number(task))?;
    stdout.end_line()?;
    stdout.write_to(&mut out)?;
    if !stderr.is_empty() {
        writeln!(out, "-- standard error")?;
    }
    write_log(stderr.clone(), &mut out)
}
