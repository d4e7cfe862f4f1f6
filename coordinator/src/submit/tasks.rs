//! Fetching the tasks of a job that runs programs, as they end.

use super::download::receive_piece;
use super::{note_fetched, status, wait};
use crate::planned::EndedTask;
use crate::programs::Collector;
use anyhow::Result;
use gleaner_core::{Data, JobId, JobState, JobStatus, Pager, Sequence, TaskReport};
use gleaner_net::protocol::Request;
use gleaner_net::{Connection, Link};
use parking_lot::Mutex;
use std::ops::Range;
use tokio::sync::mpsc;

/// Tasks that are fetched and wait to be written.
const TASKS_AHEAD: usize = 256;

#[derive(Clone)]
pub struct TaskQuery {
    pub job: JobId,
    pub sequence: Sequence,
    /// It ends early if the job does.
    pub positions: Range<u64>,
    pub with_files: bool,
}

/// The tasks come through the channel, which closes after the last one or after an error.
pub fn fetch_tasks(link: &Link, query: TaskQuery, pager: &Pager) -> mpsc::Receiver<Result<EndedTask>> {
    let (link, pager, (sender, receiver)) = (link.clone(), pager.clone(), mpsc::channel(TASKS_AHEAD));
    tokio::spawn(async move {
        let query = Mutex::new(query);
        let fetch = link.fetch(|connection| fetch_rest(connection, &query, &pager, &sender));
        let outcome = tokio::select! { outcome = fetch => outcome, () = sender.closed() => return };
        if let Err(error) = outcome {
            let _ = sender.send(Err(error)).await;
        }
    });
    receiver
}

/// Unless `waits`, it takes only the tasks that have ended so far.
pub async fn download_tasks(
    link: &Link,
    job: JobId,
    mut collector: Collector,
    waits: bool,
    pager: &Pager,
) -> Result<JobStatus> {
    let sequence = if waits { Sequence::Unbroken } else { Sequence::SoFar };
    let watcher = match waits {
        true => tokio::spawn(wait(link.clone(), job)),
        // Taken first, so that it claims no more than is fetched.
        false => tokio::spawn(std::future::ready(status(link, job).await)),
    };
    let mut tasks = fetch_tasks(
        link,
        TaskQuery { job, sequence, positions: 0..u64::MAX, with_files: collector.wants_files() },
        pager,
    );
    while let Some(task) = tasks.recv().await {
        collector.add(&task?)?;
    }
    let mut status = watcher.await??;
    if status.state == JobState::Finished {
        // Fetching may have found a result damaged, and so failed the job after its end.
        status = super::status(link, job).await?;
    }
    let is_whole = status.state != JobState::Running && collector.has_taken_everything();
    collector.finish(&status)?;
    Ok(if is_whole { note_fetched(link, status).await } else { status })
}

async fn fetch_rest(
    connection: Connection,
    query: &Mutex<TaskQuery>,
    pager: &Pager,
    sender: &mpsc::Sender<Result<EndedTask>>,
) -> Result<()> {
    let TaskQuery { job, sequence, positions, with_files } = query.lock().clone();
    let (from, count) = (positions.start, positions.end.saturating_sub(positions.start));
    let mut stream = connection.start(&Request::FetchTasks { job, sequence, from, count, with_files }).await?;
    loop {
        let batch: Vec<(u64, TaskReport)> = stream.receiver.answer().await?;
        if batch.is_empty() {
            return Ok(());
        }
        for (next_position, report) in batch {
            let mut sections: [Data; 3] = Default::default();
            for (section, piece) in sections.iter_mut().zip(report.pieces(with_files)) {
                let Some(piece) = piece else { continue };
                *section = receive_piece(&mut stream.receiver, piece, pager).await?;
            }
            let [stdout, files, stderr] = sections;
            if next_position > positions.end
                || sender
                    .send(Ok(EndedTask { next_position, report, stdout, files, stderr, is_filed: false }))
                    .await
                    .is_err()
            {
                return Ok(());
            }
            query.lock().positions.start = next_position;
        }
    }
}
