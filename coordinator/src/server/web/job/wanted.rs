//! Whether a download can be had. That is known before anything is sent or recorded.

use super::attachment::require_place;
use super::contents::Contents;
use crate::server::requests::caller::Caller;
use crate::server::web::exchange::ApiError;
use axum::http::StatusCode;
use gleaner_core::{JobId, Piece};
use gleaner_net::Refusal;
use gleaner_views::job::{Download, Stream, ZIPPED_TASKS_MAX};

/// A table has a row even for each task that never ran, and its rows wait in a temporary file.
const TABLE_ROWS_MAX: u64 = 10_000_000;

/// Gives the refusal that a GET of this path would get now.
pub fn check_download(caller: &Caller, path: &str) -> Result<(), ApiError> {
    let unknown = || ApiError::new(StatusCode::NOT_FOUND, "there is no such download; see /api/openapi.json");
    let number = |text: &str| text.parse().map_err(|_| unknown());
    match Vec::from_iter(path.strip_prefix("/api/jobs/").ok_or_else(unknown)?.split('/'))[..] {
        [id, "result"] => drop(result(caller, JobId(number(id)?))?),
        [id, "results.csv"] => drop(table(caller, JobId(number(id)?))?),
        [id, "tasks", task, ending] => {
            let stream = [Stream::Stdout, Stream::Stderr].into_iter().find(|stream| name_of(*stream) == ending);
            log(caller, JobId(number(id)?), number(task)?, stream.ok_or_else(unknown)?)?;
        }
        _ => return Err(unknown()),
    }
    Ok(require_place()?)
}

pub fn result(caller: &Caller, id: JobId) -> Result<Contents, ApiError> {
    let job = contents(caller, id)?;
    match Download::of(&job.status) {
        Download::Nothing if job.status.result_parts.is_some() => {
            Err(refusal(format!("job {id} has no result, since it has not finished")))
        }
        Download::TooManyTasks => Err(refusal(format!(
            "a zip takes at most {ZIPPED_TASKS_MAX} tasks; `gleaner job fetch {id} -o DIR` gets them all"
        ))),
        _ => Ok(job),
    }
}

pub fn table(caller: &Caller, id: JobId) -> Result<Contents, ApiError> {
    let job = contents(caller, id)?;
    if job.status.result_parts.is_some() {
        return Err(refusal(format!("job {id} has one result, and no table of tasks")));
    }
    Ok(job)
}

pub fn log(caller: &Caller, job: JobId, number: u64, stream: Stream) -> Result<Piece, ApiError> {
    caller.task(job, number)?.log(stream).and_then(|place| place.piece).ok_or_else(|| {
        let cause = format!("task {number} has not ended, or its {} is not kept", name_of(stream));
        ApiError::new(StatusCode::NOT_FOUND, cause)
    })
}

pub fn name_of(stream: Stream) -> &'static str {
    if stream == Stream::Stdout { "stdout" } else { "stderr" }
}

fn contents(caller: &Caller, job: JobId) -> Result<Contents, ApiError> {
    let (status, bag) = (caller.job(job)?, caller.bag(job)?);
    if status.result_parts.is_none() && status.tasks.total > TABLE_ROWS_MAX {
        return Err(refusal(format!(
            "a download lists at most {TABLE_ROWS_MAX} tasks; `gleaner job fetch {job}` has no limit"
        )));
    }
    Ok(Contents { grid: caller.grid.clone(), status, bag })
}

fn refusal(cause: String) -> ApiError {
    Refusal::BadRequest(cause).into()
}
