//! One job: its details, failures and tasks, its downloads, and trying it again.

mod archive;
mod attachment;
mod contents;
mod downloads;
mod fetched;
mod stored;
mod wanted;

use super::Web;
use super::exchange::{Answer, ApiError, Json, Path};
use crate::programs::equipment_of;
use crate::server::audit::{Action, describe_command};
use crate::server::grid::State;
use crate::server::requests::caller::Caller;
use crate::server::requests::jobs::require_own;
use anyhow::{Context, Result};
use axum::http::StatusCode;
use gleaner_core::{Encoded, JobId, JobStatus, bad_input};
use gleaner_net::{Refusal, random_bytes};
use gleaner_scheduler::bags::Builtin;
use gleaner_views::job::{self as views, Draft, Failures, JobDetails, TaskDetails};
use serde::Deserialize;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::block_in_place;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
pub use wanted::check_download;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Retry {
    /// A new limit on each task's time. Without it, the limit stays.
    timeout_seconds: Option<f64>,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    downloads::routes()
        .routes(routes!(job_details))
        .routes(routes!(job_failures))
        .routes(routes!(show_task))
        .routes(routes!(retry_job))
}

/// What a job needs, how long it will take, and what can be done with it.
#[utoipa::path(get, path = "/api/jobs/{id}/details", tag = "jobs", responses((status = OK, body = JobDetails)))]
async fn job_details(caller: Caller, Path(id): Path<u64>) -> Answer<JobDetails> {
    let (job, viewer) = (JobId(id), Some(caller.member.id));
    Ok(Json(caller.view_job(job, |state| views::details(&state.scheduler, job, viewer))?))
}

/// A job's failed tasks by cause, each cause with its first task and the end of that one's logs.
#[utoipa::path(get, path = "/api/jobs/{id}/failures", tag = "jobs", responses((status = OK, body = Failures)))]
async fn job_failures(caller: Caller, Path(id): Path<u64>) -> Answer<Failures> {
    let job = JobId(id);
    let draft =
        caller.view_job(job, |state| views::failures(&state.scheduler, job, |worker| state.members.name_of(worker)))?;
    Ok(Json(block_in_place(|| draft.finish(|place| caller.grid.log_end(place)))?))
}

/// One task, counted from 1, with the end of what it has printed.
#[utoipa::path(get, path = "/api/jobs/{id}/tasks/{number}", tag = "jobs", responses((status = OK, body = TaskDetails)))]
async fn show_task(caller: Caller, Path((id, number)): Path<(u64, u64)>) -> Answer<TaskDetails> {
    let draft = caller.task(JobId(id), number)?;
    Ok(Json(block_in_place(|| draft.finish(|place| caller.grid.log_end(place)))?))
}

/// Run the failed and unfinished tasks of your own job again, as `gleaner job retry` does.
#[utoipa::path(post, path = "/api/jobs/{id}/retry", tag = "jobs", request_body = Option<Retry>, responses((status = OK, body = JobStatus)))]
async fn retry_job(caller: Caller, Path(id): Path<u64>, retry: Option<Json<Retry>>) -> Answer<JobStatus> {
    let (job, old) = (JobId(id), caller.bag(JobId(id))?);
    let forbidden = |error: anyhow::Error| Refusal::Forbidden(error.to_string());
    caller.grid.read(|state| require_own(state, &caller.member, job)).map_err(forbidden)?;
    let new = block_in_place(|| with_timeout(&old, retry.and_then(|Json(retry)| retry.timeout_seconds)))?;
    let command = block_in_place(|| describe_command(&new));
    let retried = caller.grid.update(|state| {
        let definition = state.scheduler.definition(job).map(|(definition, _)| definition);
        definition.filter(|now| now.bag == old).context("the job has just changed; look at it again")?;
        state.admit_job(caller.member.id, false)?;
        state.scheduler.retry(job, random_bytes(), new, Vec::new())?;
        state.quotas.note_running(caller.member.id, job);
        caller.record(state, Action::Retry, &format!("job {job}"), &command);
        anyhow::Ok(())
    });
    retried.map_err(|error| error.downcast().unwrap_or_else(|error| Refusal::BadRequest(format!("{error:#}"))))?;
    Ok(Json(caller.job(job)?))
}

fn with_timeout(bag: &Encoded, seconds: Option<f64>) -> Result<Encoded> {
    let mut bag: Builtin = bag.decode()?;
    let (_, timeout) = equipment_of(&mut bag)?;
    if let Some(seconds) = seconds {
        let wanted = Duration::try_from_secs_f64(seconds).ok().filter(|wanted| !wanted.is_zero());
        *timeout = Some(wanted.ok_or_else(|| bad_input!("timeout_seconds must be a time of more than 0"))?);
    }
    Ok(Encoded::new(&bag))
}

impl Caller {
    /// The view gives `None` if the job has been forgotten meanwhile.
    fn view_job<T>(&self, job: JobId, view: impl FnOnce(&State) -> Option<T>) -> Result<T, ApiError> {
        self.job(job)?;
        self.grid
            .read(view)
            .ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, format!("job {job} has been forgotten")))
    }

    fn bag(&self, job: JobId) -> Result<Encoded, ApiError> {
        self.view_job(job, |state| Some(state.scheduler.definition(job)?.0.bag.clone()))
    }

    fn task(&self, job: JobId, number: u64) -> Result<Draft<TaskDetails>, ApiError> {
        self.job(job)?;
        let draft =
            self.grid.read(|state| views::task(&state.scheduler, job, number, |worker| state.members.name_of(worker)));
        draft.ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, format!("job {job} has no task {number}")))
    }
}
