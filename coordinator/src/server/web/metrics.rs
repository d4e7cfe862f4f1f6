//! The overview's figures for Prometheus. No series is for one worker or one job, so their number stays small.

use super::Web;
use super::exchange::ApiError;
use super::overview::Figures;
use crate::server::history::{Cores, Queue};
use crate::server::requests::caller::Caller;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(show_metrics))
}

/// Metrics for Prometheus. A submitter's token shows only their own jobs and core time.
#[utoipa::path(
    get, path = "/metrics", tag = "monitoring",
    responses((status = OK, body = String, content_type = "application/openmetrics-text"))
)]
async fn show_metrics(Caller { grid, member, .. }: Caller) -> Result<impl IntoResponse, ApiError> {
    let mut body = String::new();
    text::encode(&mut body, &registry(grid.read(|state| Figures::of(state, &member)))).map_err(anyhow::Error::from)?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], body))
}

fn registry(figures: Figures) -> Registry {
    let mut registry = Registry::with_prefix("gleaner");
    let Cores { working, available, in_owners_use, unavailable } = figures.cores;
    let Queue { jobs_running, jobs_waiting, tasks_running, tasks_waiting } = figures.queue;
    let cores = [
        ("working", working),
        ("available", available),
        ("in_owners_use", in_owners_use),
        ("unavailable", unavailable),
    ];
    let workers = figures.workers.into_iter().map(|(state, count)| (state.name(), count));
    let jobs = [("running", jobs_running), ("waiting", jobs_waiting)];
    let tasks = [("running", tasks_running), ("waiting", tasks_waiting)];
    registry.register("cores", "Cores of connected workers", by_state(cores));
    registry.register("workers", "Workers that have joined or asked to", by_state(workers));
    registry.register("jobs", "Jobs that have not ended", by_state(jobs));
    registry.register("tasks", "Tasks that have not ended, of running jobs", by_state(tasks));

    let core_seconds = Family::<[(&str, String); 1], Counter<f64, AtomicU64>>::default();
    for usage in figures.usage {
        core_seconds.get_or_create(&[("user", usage.user)]).inc_by(usage.core_hours * 3600.0);
    }
    registry.register("core_seconds", "Cores times the time for which attempts have computed", core_seconds);
    let fault = ConstGauge::new(i64::from(figures.storage_fault.is_some()));
    registry.register("storage_fault", "1 if the latest block could not be stored, as on a full disk", fault);
    if let Some(halted) = figures.halted_rollouts {
        registry.register("rollouts_halted", "Releases whose rollout is halted", ConstGauge::new(halted.len() as i64));
    }
    registry
}

fn by_state(counts: impl IntoIterator<Item = (&'static str, u64)>) -> Family<[(&'static str, &'static str); 1], Gauge> {
    let family = Family::<_, Gauge>::default();
    for (state, count) in counts {
        family.get_or_create(&[("state", state)]).set(count.try_into().unwrap_or(i64::MAX));
    }
    family
}
