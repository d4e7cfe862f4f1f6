//! Following a job on the grid, and fetching each part of its result as soon as it exists.

use crate::delivery::Delivery;
use crate::progress::Progress;
use anyhow::{Result, ensure};
use gleaner_core::{Data, JobId, JobState, JobStatus, Pager, Part, Piece, Urgency};
use gleaner_net::protocol::Request;
use gleaner_net::{Connection, Link, Receiver};
use std::collections::VecDeque;
use std::time::Duration;
use tokio::task::{JoinHandle, block_in_place};

/// Parts on their way while an earlier one is written.
const PARTS_AHEAD: u32 = 2;
const NOTE_PATIENCE: Duration = Duration::from_secs(10);

pub async fn status(link: &Link, job: JobId) -> Result<JobStatus> {
    link.ask(&Request::Watch(job)).await
}

/// Returns when the job has ended, in whatever way.
pub async fn wait(link: Link, job: JobId) -> Result<JobStatus> {
    let progress = &Progress::of_tasks();
    link.persist(|connection| async move {
        let mut stream = connection.start(&Request::Watch(job)).await?;
        loop {
            let status: JobStatus = stream.receiver.answer().await?;
            progress.show(&status);
            if status.state != JobState::Running {
                return Ok(status);
            }
        }
    })
    .await
}

/// Publishes the result if, and only if, the job finishes.
pub async fn download(link: &Link, job: JobId, mut delivery: Delivery, pager: &Pager) -> Result<JobStatus> {
    let watcher = tokio::spawn(wait(link.clone(), job));
    let fetch = |part| tokio::spawn(fetch_part(link.clone(), job, part, pager.clone()));
    let (mut fetches, mut taken): (VecDeque<_>, u32) = ((0..PARTS_AHEAD).map(fetch).collect(), 0);
    while let Some(part) = fetches.pop_front().expect("one is added for each that is taken").await?? {
        fetches.push_back(fetch(taken + PARTS_AHEAD));
        block_in_place(|| delivery.take(part))?;
        taken += 1;
    }
    fetches.iter().for_each(JoinHandle::abort);
    let mut status = watcher.await??;
    if status.result_parts != Some(taken) {
        // A part may have been lost after the job ended.
        status = self::status(link, job).await?;
    }
    if status.state == JobState::Finished {
        ensure!(status.result_parts == Some(taken), "the coordinator has lost part of the result of job {job}");
        block_in_place(|| delivery.publish(&status))?;
        status = note_fetched(link, status).await;
    }
    Ok(status)
}

/// Lets the job expire, and returns its status after that. The result is in place, so nothing here may fail or wait long.
pub async fn note_fetched(link: &Link, status: JobStatus) -> JobStatus {
    let note = async {
        link.ask::<()>(&Request::Fetched { job: status.id, seconds: status.seconds }).await?;
        self::status(link, status.id).await
    };
    match tokio::time::timeout(NOTE_PATIENCE, note).await {
        Ok(Ok(JobStatus { awaits_fetch, expires_unix_ms, .. })) => {
            JobStatus { awaits_fetch, expires_unix_ms, ..status }
        }
        _ => status,
    }
}

/// `None` if the job ended without this part.
async fn fetch_part(link: Link, job: JobId, part: u32, pager: Pager) -> Result<Option<Data>> {
    link.fetch(|connection| try_fetch_part(connection, job, part, &pager)).await
}

async fn try_fetch_part(connection: Connection, job: JobId, part: u32, pager: &Pager) -> Result<Option<Data>> {
    let mut stream = connection.start(&Request::FetchResult { job, part }).await?;
    Ok(match stream.receiver.answer().await? {
        None => None,
        Some(Part::Bytes(bytes)) => Some(bytes.into()),
        Some(Part::Piece(piece)) => Some(receive_piece(&mut stream.receiver, piece, pager).await?),
    })
}

pub(super) async fn receive_piece(receiver: &mut Receiver, piece: Piece, pager: &Pager) -> Result<Data> {
    let mut pages = pager.writer(piece.bytes, Urgency::Soon);
    let received = receiver.receive_section(piece.bytes, &mut pages).await;
    receiver.connection().report_any_damage(piece.block, received).await?;
    Ok(pages.finish())
}
