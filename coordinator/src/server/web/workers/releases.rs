//! Following and steering rollouts, as `gleaner release` does.

use crate::server::requests::caller::Caller;
use crate::server::web::Web;
use crate::server::web::exchange::{ApiError, Json, Path, Query};
use crate::server::web::login::Admin;
use axum::http::StatusCode;
use gleaner_net::protocol::{ReleaseStatus, Steering};
use serde::Deserialize;
use std::sync::Arc;
use std::time::Duration;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Deserialize, IntoParams)]
struct Pace {
    /// A new time for each stage. 0 hurries the rollout.
    stage_time_seconds: Option<u64>,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new()
        .routes(routes!(list_releases))
        .routes(routes!(halt_release))
        .routes(routes!(resume_release))
        .routes(routes!(withdraw_release))
}

/// Each rollout's stage and counts, and what it waits for or why it has halted.
#[utoipa::path(get, path = "/api/releases", tag = "releases", responses((status = OK, body = [ReleaseStatus])))]
async fn list_releases(Admin(caller): Admin) -> Json<Vec<ReleaseStatus>> {
    let releases = caller.releases();
    caller.grid.durable().await;
    Json(releases)
}

/// Offer a version to no more PCs, on any platform.
#[utoipa::path(post, path = "/api/releases/{version}/halt", tag = "releases", responses((status = NO_CONTENT)))]
async fn halt_release(Admin(caller): Admin, Path(version): Path<String>) -> Result<StatusCode, ApiError> {
    steer(&caller, &version, Steering::Halt).await
}

/// Go on with a rollout, also on the PCs that rolled it back.
#[utoipa::path(
    post, path = "/api/releases/{version}/resume", tag = "releases", params(Pace), responses((status = NO_CONTENT))
)]
async fn resume_release(
    Admin(caller): Admin,
    Path(version): Path<String>,
    Query(pace): Query<Pace>,
) -> Result<StatusCode, ApiError> {
    steer(&caller, &version, Steering::Resume(pace.stage_time_seconds.map(Duration::from_secs))).await
}

/// Delete a version from the coordinator. PCs that have it keep it.
#[utoipa::path(delete, path = "/api/releases/{version}", tag = "releases", responses((status = NO_CONTENT)))]
async fn withdraw_release(Admin(caller): Admin, Path(version): Path<String>) -> Result<StatusCode, ApiError> {
    steer(&caller, &version, Steering::Withdraw).await
}

async fn steer(caller: &Caller, version: &str, steering: Steering) -> Result<StatusCode, ApiError> {
    caller.steer(version, steering).await?;
    Ok(StatusCode::NO_CONTENT)
}
