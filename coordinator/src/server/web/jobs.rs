//! Listing, cancelling and forgetting jobs.

use super::Web;
use super::exchange::{Answer, ApiError, Json, Path, Query};
use crate::server::requests::caller::Caller;
use crate::server::requests::jobs::status;
use axum::http::StatusCode;
use gleaner_core::{JobId, JobState, JobStatus};
use gleaner_scheduler::NewJob;
use serde::Deserialize;
use std::sync::Arc;
use tokio::task::block_in_place;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const JOBS_DEFAULT: usize = 100;
const JOBS_MAX: usize = 1000;

#[derive(Deserialize, IntoParams)]
struct JobFilter {
    #[param(inline)]
    state: Option<JobState>,
    /// Part of the job's name or its submitter's, in any letter case.
    search: Option<String>,
    /// Only jobs with a lower id, for the next page.
    before: Option<u64>,
    /// 100 by default, and at most 1,000.
    limit: Option<usize>,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(list_jobs)).routes(routes!(show_job, forget_job)).routes(routes!(cancel_job))
}

impl Caller {
    pub(super) fn job(&self, job: JobId) -> Result<JobStatus, ApiError> {
        let status = self.grid.read(|state| status(state, &self.member, job));
        status.map_err(|refusal| ApiError::new(StatusCode::NOT_FOUND, refusal.to_string()))
    }
}

/// Your jobs, or everyone's if you are an admin, newest first.
#[utoipa::path(get, path = "/api/jobs", tag = "jobs", params(JobFilter), responses((status = OK, body = [JobStatus])))]
async fn list_jobs(caller: Caller, Query(filter): Query<JobFilter>) -> Json<Vec<JobStatus>> {
    let search = filter.search.unwrap_or_default().trim().to_lowercase();
    let is_named = |job: &NewJob| [&job.name, &job.submitter_name].iter().any(|it| it.to_lowercase().contains(&search));
    let jobs = block_in_place(|| {
        let named = caller.search_jobs(filter.before.map(JobId), is_named);
        let wanted = named.filter(|job| filter.state.is_none_or(|wanted| job.state == wanted));
        wanted.take(filter.limit.unwrap_or(JOBS_DEFAULT).min(JOBS_MAX)).collect()
    });
    caller.grid.durable().await;
    Json(jobs)
}

/// A job's state and progress, as `gleaner job show --json` prints them.
#[utoipa::path(get, path = "/api/jobs/{id}", tag = "jobs", responses((status = OK, body = JobStatus)))]
async fn show_job(caller: Caller, Path(id): Path<u64>) -> Answer<JobStatus> {
    let status = caller.job(JobId(id))?;
    caller.grid.durable().await;
    Ok(Json(status))
}

/// Stop a job. One that has ended stays as it is.
#[utoipa::path(post, path = "/api/jobs/{id}/cancel", tag = "jobs", responses((status = OK, body = JobStatus)))]
async fn cancel_job(caller: Caller, Path(id): Path<u64>) -> Answer<JobStatus> {
    Ok(Json(caller.cancel(caller.job(JobId(id))?.id)?))
}

/// Delete a job that has ended, and its results.
#[utoipa::path(delete, path = "/api/jobs/{id}", tag = "jobs", responses((status = NO_CONTENT)))]
async fn forget_job(caller: Caller, Path(id): Path<u64>) -> Result<StatusCode, ApiError> {
    caller.forget(caller.job(JobId(id))?.id)?;
    Ok(StatusCode::NO_CONTENT)
}
