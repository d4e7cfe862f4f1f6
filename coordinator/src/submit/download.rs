//! Following a job on the grid, and fetching each part of its result as soon as it exists.

use crate::files::Output;
use crate::progress::Progress;
use anyhow::{Result, ensure};
use gleaner_core::{Block, BlockId, Data, JobId, JobState, JobStatus, Pager, Urgency};
use gleaner_net::protocol::Request;
use gleaner_net::{Connection, Damaged, Link};
use std::collections::VecDeque;
use tokio::task::block_in_place;

/// Parts on their way while an earlier one is written.
const PARTS_AHEAD: usize = 2;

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

/// Publishes the output if, and only if, the job finishes.
pub async fn download(link: &Link, job: JobId, mut output: Output, pager: &Pager) -> Result<JobStatus> {
    let mut parts = 0..status(link, job).await?.result_blocks.unwrap_or(0);
    let watcher = tokio::spawn(wait(link.clone(), job));
    let mut fetches = VecDeque::new();
    let is_whole = loop {
        let wanted = parts.by_ref().take(PARTS_AHEAD - fetches.len());
        fetches.extend(wanted.map(|part| tokio::spawn(fetch_part(link.clone(), job, part, pager.clone()))));
        let Some(fetch) = fetches.pop_front() else { break true };
        let Some(part) = fetch.await?? else { break false };
        block_in_place(|| part.write_to(&mut output))?;
    };
    let status = if is_whole { watcher.await?? } else { watcher.await?.and(status(link, job).await)? };
    if status.state == JobState::Finished {
        ensure!(is_whole, "the coordinator has lost part of the result of job {job}");
        block_in_place(|| output.publish())?;
    }
    Ok(status)
}

/// `None` if the job ended without this part.
async fn fetch_part(link: Link, job: JobId, part: u32, pager: Pager) -> Result<Option<Data>> {
    link.fetch(|connection| try_fetch_part(connection, job, part, &pager)).await
}

async fn try_fetch_part(connection: Connection, job: JobId, part: u32, pager: &Pager) -> Result<Option<Data>> {
    let mut stream = connection.start(&Request::FetchResult { job, part }).await?;
    let Some(block) = stream.receiver.answer::<Option<Block>>().await? else { return Ok(None) };
    let mut pages = pager.writer(block.section_bytes.iter().sum(), Urgency::Soon);
    let receive = async {
        let mut hashes = Vec::new();
        for piece in block.pieces() {
            hashes.push(stream.receiver.receive_section(piece.bytes, &mut pages).await?);
        }
        ensure!(BlockId::of_sections(&hashes) == block.id, Damaged);
        Ok(())
    };
    connection.report_any_damage(block.id, receive.await).await?;
    Ok(Some(pages.finish()))
}
