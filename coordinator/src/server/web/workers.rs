//! Listing workers. Its modules manage them, and what they follow.

mod actions;
mod invites;
mod listing;
mod policy;
mod releases;

use super::Web;
use super::exchange::{Answer, ApiError, Json, Path, Query};
use super::overview::hours;
use crate::server::grid::State;
use crate::server::history::{Cores, StateChange};
use crate::server::members::Member;
use crate::server::requests::caller::Caller;
use crate::server::workers::status::WorkerState;
use axum::http::StatusCode;
use gleaner_net::protocol::{Role, WorkerStatus};
use listing::{WorkerFilter, WorkerPage};
use serde::Serialize;
use std::collections::BTreeSet;
use std::sync::Arc;
use tokio::task::block_in_place;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Serialize, ToSchema)]
struct Worker {
    #[serde(flatten)]
    status: WorkerStatus,
    core_use: Cores,
    /// Whether it has been told to drain, whatever its state.
    draining: bool,
    /// Only for admins.
    record: Option<WorkerRecord>,
    #[serde(skip)]
    state: WorkerState,
}

/// Since it joined.
#[derive(Serialize, ToSchema)]
struct WorkerRecord {
    state_since_unix_ms: Option<u64>,
    last_seen_unix_ms: Option<u64>,
    tasks_finished: u64,
    core_hours: f64,
}

#[derive(Serialize, ToSchema)]
struct WorkerDetail {
    #[serde(flatten)]
    worker: Worker,
    /// Those of its labels that an admin has given, and can take back.
    labels_given: BTreeSet<String>,
    /// Its last 50 changes of state, newest first. Only for admins.
    history: Option<Vec<StateChange>>,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    let own = OpenApiRouter::new().routes(routes!(list_workers)).routes(routes!(show_worker));
    own.merge(actions::routes()).merge(invites::routes()).merge(policy::routes()).merge(releases::routes())
}

/// A page of the workers, and how many are in each state.
#[utoipa::path(
    get, path = "/api/workers", tag = "workers", params(WorkerFilter), responses((status = OK, body = WorkerPage))
)]
async fn list_workers(Caller { grid, member, .. }: Caller, Query(filter): Query<WorkerFilter>) -> Json<WorkerPage> {
    let page = block_in_place(|| filter.page(grid.map_workers(|state, worker| Worker::of(state, worker, member.role))));
    grid.durable().await;
    Json(page)
}

/// One worker, with its history.
#[utoipa::path(get, path = "/api/workers/{name}", tag = "workers", responses((status = OK, body = WorkerDetail)))]
async fn show_worker(Caller { grid, member, .. }: Caller, Path(name): Path<String>) -> Answer<WorkerDetail> {
    let detail = grid.read(|state| {
        let worker = state.members.named(&name).ok().filter(|worker| worker.role == Role::Worker)?;
        let changes = state.history.worker(worker.id).into_iter().flat_map(|past| past.changes.iter().rev().cloned());
        let history = (member.role == Role::Admin).then(|| changes.collect());
        Some(WorkerDetail { worker: Worker::of(state, &worker, member.role), labels_given: worker.labels, history })
    });
    grid.durable().await;
    detail.map(Json).ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, format!("no worker is named {name}")))
}

impl Worker {
    fn of(state: &State, worker: &Member, reader: Role) -> Self {
        let sighting = state.sight(worker);
        let record = state.history.worker(worker.id).filter(|_| reader == Role::Admin).map(|past| WorkerRecord {
            state_since_unix_ms: past.changes.back().filter(|it| it.state == sighting.state).map(|it| it.unix_ms),
            last_seen_unix_ms: past.last_seen_unix_ms,
            tasks_finished: past.tasks_finished,
            core_hours: hours(past.core_time),
        });
        Self {
            status: sighting.status(worker),
            core_use: sighting.cores,
            draining: worker.draining,
            record,
            state: sighting.state,
        }
    }
}
