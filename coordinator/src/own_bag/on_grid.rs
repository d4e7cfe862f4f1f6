//! Feeding a grid's job from a user's own bag, and taking it up again after their program has stopped.

use super::{Bag, Planner, TASKS_AHEAD_PER_CORE, planned};
use crate::budget::Budget;
use crate::planned::Venue;
use crate::submit::{self, TaskQuery, Uploader, with_grid};
use anyhow::{Context, Result};
use gleaner_core::{Encoded, JobId, JobStatus, Sequence, say};
use gleaner_net::Link;
use gleaner_net::protocol::{Description, Request, WorkerStatus};
use gleaner_scheduler::bags::Fed;
use std::env;

const GRID_CORES_MIN: usize = 8;

pub fn run<B: Bag>(new_bag: impl FnOnce() -> B) -> Result<B> {
    with_grid(false, async |link| {
        let (job, planner) = match env::var("GLEANER_RESUME") {
            Ok(id) => resume(link, JobId(id.parse().context("GLEANER_RESUME must be a job's id")?), new_bag).await?,
            Err(_) => {
                let planner = Planner::new(new_bag());
                (start(link).await?, planner)
            }
        };
        plan_on_grid(link, job, planner).await
    })
}

async fn start(link: &Link) -> Result<JobId> {
    let (job, files) = planned(Venue::Grid)?;
    let job = Uploader::new(link.clone(), job, Budget::new(None, 1)).submit(None, None, &files).await?;
    say!("job {job} is on the grid; if this program stops, run it again with GLEANER_RESUME={job}");
    Ok(job)
}

async fn resume<B: Bag>(link: &Link, job: JobId, new_bag: impl FnOnce() -> B) -> Result<(JobId, Planner<B>)> {
    let Description { record, .. } = link.ask(&Request::Describe { job, record: Some(Fed::PLANNER_KEY) }).await?;
    let stored = record
        .map(|planner| planner.decode())
        .transpose()
        .with_context(|| format!("job {job} is not this program's"))?;
    Ok((job, stored.unwrap_or_else(|| Planner::new(new_bag()))))
}

async fn plan_on_grid<B: Bag>(link: &Link, job: JobId, mut planner: Planner<B>) -> Result<B> {
    let workers: Vec<WorkerStatus> = link.ask(&Request::Workers).await?;
    let cores = workers.iter().map(|worker| usize::from(worker.cores)).sum::<usize>().max(GRID_CORES_MIN);
    let watcher = tokio::spawn(submit::wait(link.clone(), job));
    let query =
        TaskQuery { job, sequence: Sequence::Arrival, positions: planner.position..u64::MAX, with_files: false };
    let mut results = submit::fetch_tasks(link, query, &Budget::new(None, 1).pager);
    loop {
        link.ask::<()>(&Request::Tell(job, Encoded::new(&planner.next_feed(TASKS_AHEAD_PER_CORE * cores, true))))
            .await?;
        let mut ended = Vec::new();
        if results.recv_many(&mut ended, usize::MAX).await == 0 {
            let status = watcher.await??;
            let bag = planner.into_bag(&status)?;
            submit::note_fetched(link, status).await;
            return Ok(bag);
        }
        for task in ended {
            if let Err(error) = planner.accept(&task?) {
                link.ask::<JobStatus>(&Request::Cancel(job)).await?;
                return Err(error);
            }
        }
    }
}
