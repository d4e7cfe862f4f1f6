//! The execution monitor's data.

use super::Web;
use super::exchange::{ApiError, Json, Path, Query};
use crate::server::requests::caller::Caller;
use anyhow::Context;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gleaner_core::JobId;
use gleaner_views::timeline::{Timeline, Window, snapshot};
use std::sync::Arc;
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

/// However many people watch, they take at most this many cores from the grid.
static READERS: Semaphore = Semaphore::const_new(2);

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(show_timeline))
}

/// When and on which cores each attempt of a job ran.
#[utoipa::path(
    get,
    path = "/api/jobs/{id}/timeline",
    tag = "jobs",
    params(Window),
    responses((status = OK, body = Timeline))
)]
async fn show_timeline(
    caller: Caller,
    Path(id): Path<u64>,
    Query(window): Query<Window>,
) -> Result<Response, ApiError> {
    let job = caller.job(JobId(id))?.id;
    let turn = READERS.acquire().await.expect("it is never closed");
    let snapshot = caller.grid.read(|state| snapshot(&state.scheduler, job, |worker| state.members.name_of(worker)));
    let snapshot = snapshot.ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, format!("job {job} was forgotten")))?;
    let response = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Json(snapshot.view(window)).into_response()
    });
    // So that a cursor stays true across a crash.
    caller.grid.durable().await;
    Ok(response.await.context("cannot read the timeline")?)
}
