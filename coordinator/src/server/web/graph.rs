//! A job's DAG or net.

use super::Web;
use super::exchange::{Answer, Json, Path};
use crate::server::requests::caller::Caller;
use gleaner_core::JobId;
use gleaner_views::graph::{JobGraph, snapshot};
use std::sync::Arc;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(show_job_graph))
}

/// A sort's DAG with each task's state, or the net of a workflow or MapReduce job with its marking.
#[utoipa::path(get, path = "/api/jobs/{id}/graph", tag = "jobs", responses((status = OK, body = JobGraph)))]
async fn show_job_graph(caller: Caller, Path(id): Path<u64>) -> Answer<JobGraph> {
    let job = caller.job(JobId(id))?.id;
    let snapshot = caller.grid.read(|state| snapshot(&state.scheduler, job));
    Ok(Json(tokio::task::block_in_place(move || snapshot.graph())))
}
