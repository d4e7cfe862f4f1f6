//! The event stream. It looks once a second, so that it costs the scheduler's events nothing.

use super::Web;
use super::login::Bearer;
use crate::server::grid::State;
use crate::server::members::Member;
use crate::server::requests::caller::Caller;
use crate::server::requests::jobs::{status, visible_jobs};
use axum::Extension;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use gleaner_core::{JobId, JobStatus};
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const INTERVAL: Duration = Duration::from_secs(1);

/// What a listener has been told.
struct Told {
    /// Each job's key, which a retry changes, and whether it was running. Any other job stays as it is.
    jobs: HashMap<JobId, ([u8; 16], bool)>,
    workers_revision: u64,
}

struct News {
    jobs: Vec<JobStatus>,
    forgotten: Vec<JobId>,
    have_workers_changed: bool,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(follow_events))
}

/// Server-sent events, until the token is revoked.
///
/// `ready` comes first: read the present state after it, and no change is missed. `job` has a `JobStatus`, each second
/// while a job runs and once when it has ended. `forgotten` has a job's `id`. `workers` says that the workers, the
/// policy or the releases have changed.
#[utoipa::path(
    get, path = "/api/events", tag = "monitoring",
    responses((status = OK, body = String, content_type = "text/event-stream"))
)]
async fn follow_events(Caller { grid, member, .. }: Caller, Extension(bearer): Extension<Bearer>) -> impl IntoResponse {
    let told = grid.read(|state| Told::of(state, &member));
    let later = stream::unfold((grid, bearer, told), |(grid, bearer, mut told)| async move {
        tokio::time::sleep(INTERVAL).await;
        let (member, _) = bearer.holder(&grid)?;
        let news = grid.read(|state| told.catch_up(state, &member));
        grid.durable().await;
        Some((stream::iter(news.into_events()), (grid, bearer, told)))
    });
    let ready = stream::iter([Event::default().event("ready").json_data(json!({}))]);
    Sse::new(ready.chain(later.flatten())).keep_alive(KeepAlive::new())
}

impl Told {
    fn of(state: &State, member: &Member) -> Self {
        let jobs = visible_jobs(state, member).map(|(id, job)| (id, (job.key, state.scheduler.is_running(id))));
        Self { jobs: jobs.collect(), workers_revision: state.history.revision() }
    }

    fn catch_up(&mut self, state: &State, member: &Member) -> News {
        let before = std::mem::replace(self, Self::of(state, member));
        let mut changed: Vec<JobId> =
            self.jobs.iter().filter(|(id, now)| now.1 || before.jobs.get(id) != Some(now)).map(|(id, _)| *id).collect();
        changed.sort_unstable();
        News {
            jobs: changed.into_iter().filter_map(|id| status(state, member, id).ok()).collect(),
            forgotten: before.jobs.into_keys().filter(|id| !self.jobs.contains_key(id)).collect(),
            have_workers_changed: before.workers_revision != self.workers_revision,
        }
    }
}

impl News {
    fn into_events(self) -> impl Iterator<Item = Result<Event, axum::Error>> {
        let named = |name| Event::default().event(name);
        let jobs = self.jobs.into_iter().map(move |job| named("job").json_data(job));
        let forgotten = self.forgotten.into_iter().map(move |id| named("forgotten").json_data(json!({ "id": id })));
        jobs.chain(forgotten).chain(self.have_workers_changed.then(|| named("workers").json_data(json!({}))))
    }
}
