//! A job's result, its table and its tasks' logs, as files.

use super::archive::Archive;
use super::attachment::Attachment;
use super::contents::Contents;
use super::fetched::when_whole;
use super::wanted;
use crate::delivery::layout::Shape;
use crate::programs::TABLE_NAME;
use crate::server::requests::caller::Caller;
use crate::server::web::Web;
use crate::server::web::exchange::{ApiError, Path};
use anyhow::Result;
use axum::response::Response;
use gleaner_core::{Codec, JobId, JobState, JobStatus};
use gleaner_views::job::Stream;
use std::sync::Arc;
use tokio::task::block_in_place;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const BYTES_TYPE: &str = "application/octet-stream";

/// A file. If the download fails midway, the connection breaks.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes an answer")]
struct FileContent(Vec<u8>);

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new()
        .routes(routes!(download_result))
        .routes(routes!(download_table))
        .routes(routes!(download_stdout))
        .routes(routes!(download_stderr))
}

/// What `gleaner job fetch` gives: one file, or a zip of its folder. Of a sweep, the tasks that have ended.
#[utoipa::path(get, path = "/api/jobs/{id}/result", tag = "jobs", responses(
    (status = OK, content((FileContent = "application/octet-stream"), (FileContent = "application/zip"))),
))]
async fn download_result(caller: Caller, Path(id): Path<u64>) -> Result<Response, ApiError> {
    let job = wanted::result(&caller, JobId(id))?;
    record(&caller, JobId(id)).await;
    let (has_ended, seconds) = (job.status.state != JobState::Running, job.status.seconds);
    let response = send_result(job).await?;
    Ok(if has_ended { when_whole(response, move || drop(caller.note_fetched(JobId(id), seconds))) } else { response })
}

async fn send_result(job: Contents) -> Result<Response, ApiError> {
    if job.status.result_parts.is_none() {
        return send_zip(job, Contents::add_tasks).await;
    }
    match block_in_place(|| Shape::of(&job.bag))? {
        Shape::Places => send_zip(job, Contents::add_places).await,
        Shape::Parts(files) => send_zip(job, move |job, archive| job.add_parts(archive, &files)).await,
        Shape::Joined => {
            let (name, bytes) = (joined_name(&job.status), Some(block_in_place(|| job.joined_bytes())?));
            Attachment { name, media_type: BYTES_TYPE, bytes }.send(move |out| job.write_joined(out)).await
        }
    }
}

/// The table of a job whose tasks each have a result, with a row for every task.
#[utoipa::path(get, path = "/api/jobs/{id}/results.csv", tag = "jobs", responses(
    (status = OK, body = String, content_type = "text/csv"),
))]
async fn download_table(caller: Caller, Path(id): Path<u64>) -> Result<Response, ApiError> {
    let job = wanted::table(&caller, JobId(id))?;
    record(&caller, JobId(id)).await;
    let name = format!("job-{id}-{TABLE_NAME}");
    Attachment { name, media_type: "text/csv; charset=utf-8", bytes: None }.send(move |out| job.write_table(out)).await
}

/// All that a task that has ended wrote to standard output.
#[utoipa::path(get, path = "/api/jobs/{id}/tasks/{number}/stdout", tag = "jobs", responses(
    (status = OK, body = FileContent, content_type = "application/octet-stream"),
))]
async fn download_stdout(caller: Caller, Path((id, number)): Path<(u64, u64)>) -> Result<Response, ApiError> {
    send_log(caller, JobId(id), number, Stream::Stdout).await
}

/// All that a task that has ended wrote to standard error.
#[utoipa::path(get, path = "/api/jobs/{id}/tasks/{number}/stderr", tag = "jobs", responses(
    (status = OK, body = FileContent, content_type = "application/octet-stream"),
))]
async fn download_stderr(caller: Caller, Path((id, number)): Path<(u64, u64)>) -> Result<Response, ApiError> {
    send_log(caller, JobId(id), number, Stream::Stderr).await
}

async fn record(caller: &Caller, job: JobId) {
    caller.record_download(job);
    caller.grid.durable().await;
}

async fn send_zip(
    job: Contents,
    fill: impl FnOnce(&Contents, &mut Archive) -> Result<()> + Send + 'static,
) -> Result<Response, ApiError> {
    let zip = Attachment { name: format!("job-{}.zip", job.status.id), media_type: "application/zip", bytes: None };
    zip.send(move |out| Archive::write(out, |archive| fill(&job, archive))).await
}

async fn send_log(caller: Caller, job: JobId, number: u64, stream: Stream) -> Result<Response, ApiError> {
    let piece = wanted::log(&caller, job, number, stream)?;
    record(&caller, job).await;
    let name = format!("job-{job}-task-{number}-{}.txt", wanted::name_of(stream));
    let log = Attachment { name, media_type: BYTES_TYPE, bytes: Some(piece.bytes) };
    log.send(move |out| Ok(caller.grid.verified(Some(piece))?.write_to(out)?)).await
}

/// The name that `-o` gave, but a download is never compressed.
fn joined_name(status: &JobStatus) -> String {
    let given = status.output.as_deref().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
    let plain = &given[..given.len() - Codec::of(given.as_ref()).extension().len()];
    if plain.is_empty() { format!("job-{}-result", status.id) } else { plain.into() }
}
