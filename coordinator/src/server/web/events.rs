//! The event stream. It looks once a second, so that it costs the scheduler's events nothing.

use super::Web;
use super::login::Bearer;
use crate::server::grid::walks::JOBS_PER_LOCK_MAX;
use crate::server::grid::{Grid, State};
use crate::server::members::Member;
use crate::server::requests::caller::Caller;
use crate::server::requests::jobs::{running_jobs, status};
use axum::Extension;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const INTERVAL: Duration = Duration::from_secs(1);

/// How far a listener has been told.
struct Told {
    departures: usize,
    workers_revision: u64,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(follow_events))
}

/// Server-sent events, until the token is revoked or the reader falls far behind.
///
/// `ready` comes first: read the present state after it, and no change is missed. `job` has a `JobStatus`, each second
/// while a job runs and once when it has ended. `forgotten` has a job's `id`. `workers` says that the workers, the
/// policy or the releases have changed.
#[utoipa::path(
    get, path = "/api/events", tag = "monitoring",
    responses((status = OK, body = String, content_type = "text/event-stream"))
)]
async fn follow_events(Caller { grid, .. }: Caller, Extension(bearer): Extension<Bearer>) -> impl IntoResponse {
    let told = grid.read(Told::of);
    let later = stream::unfold((grid, bearer, told), |(grid, bearer, mut told)| async move {
        tokio::time::sleep(INTERVAL).await;
        let (member, _) = bearer.holder(&grid)?;
        let news = told.catch_up(&grid, &member)?;
        grid.durable().await;
        Some((stream::iter(news), (grid, bearer, told)))
    });
    Sse::new(stream::iter([event("ready", json!({}))]).chain(later.flatten())).keep_alive(KeepAlive::new())
}

impl Told {
    fn of(state: &State) -> Self {
        Self { departures: state.departures.count(), workers_revision: state.history.revision() }
    }

    /// `None` if the listener has fallen too far behind.
    fn catch_up(&mut self, grid: &Grid, member: &Member) -> Option<Vec<Result<Event, axum::Error>>> {
        let (mut jobs, before) = grid.read(|state| {
            let departed = state.departures.since(self.departures)?;
            let departed = departed.filter(|(_, submitter)| member.sees_jobs_of(*submitter)).map(|(job, _)| job);
            Some((
                Vec::from_iter(departed.chain(running_jobs(state, member))),
                std::mem::replace(self, Self::of(state)),
            ))
        })?;
        jobs.sort_unstable();
        jobs.dedup();
        let statuses = jobs.chunks(JOBS_PER_LOCK_MAX).flat_map(|jobs| {
            grid.read_in_turn(|state| Vec::from_iter(jobs.iter().map(|&id| status(state, member, id).or(Err(id)))))
        });
        let of_jobs = statuses.map(|status| match status {
            Ok(status) => event("job", status),
            Err(id) => event("forgotten", json!({ "id": id })),
        });
        let of_workers = (before.workers_revision != self.workers_revision).then(|| event("workers", json!({})));
        Some(of_jobs.chain(of_workers).collect())
    }
}

fn event(name: &str, data: impl Serialize) -> Result<Event, axum::Error> {
    Event::default().event(name).json_data(data)
}
