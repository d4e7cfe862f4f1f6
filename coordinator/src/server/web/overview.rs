//! The grid at a glance, as far as the caller may see it.

use super::Web;
use super::exchange::{Json, Query};
use crate::server::grid::State;
use crate::server::history::{Chart, Cores, Queue, Range};
use crate::server::members::Member;
use crate::server::requests::caller::Caller;
use crate::server::requests::jobs::{running_jobs, status};
use crate::server::workers::status::WorkerState;
use gleaner_core::JobStatus;
use gleaner_net::protocol::Role;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const JOBS_MAX: usize = 20;

#[derive(Deserialize, IntoParams)]
struct Period {
    /// How far back the chart goes. An hour by default.
    #[param(inline)]
    range: Option<Range>,
}

#[derive(Serialize, ToSchema)]
struct Overview {
    #[serde(flatten)]
    figures: Figures,
    /// Whether any PC has joined or asked to. The coordinator's own cores do not count.
    has_pcs: bool,
    /// The oldest 20 of the jobs in the queue.
    jobs: Vec<JobStatus>,
    /// Only for admins, since on a small grid it shows when owners came and went.
    chart: Option<Chart>,
}

#[derive(Serialize, ToSchema)]
pub struct Figures {
    pub cores: Cores,
    /// How many are in each state.
    pub workers: BTreeMap<WorkerState, u64>,
    /// Of your jobs, or of everyone's if you are an admin.
    pub queue: Queue,
    /// Yours, or everyone's if you are an admin, with the greatest first.
    pub usage: Vec<Usage>,
    /// Why the coordinator could not store the latest block.
    pub storage_fault: Option<String>,
    /// Only for admins.
    pub halted_rollouts: Option<Vec<HaltedRollout>>,
}

#[derive(Serialize, ToSchema)]
pub struct Usage {
    pub user: String,
    pub core_hours: f64,
}

#[derive(Serialize, ToSchema)]
pub struct HaltedRollout {
    version: String,
    platform: String,
    reason: String,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(show_overview))
}

/// Cores now and over time, the queue, core-hours by user, and what needs attention.
#[utoipa::path(
    get, path = "/api/overview", tag = "monitoring", params(Period), responses((status = OK, body = Overview))
)]
async fn show_overview(Caller { grid, member, .. }: Caller, Query(Period { range }): Query<Period>) -> Json<Overview> {
    let overview = grid.read(|state| {
        let is_pc = |it: &Member| it.role == Role::Worker && !it.revoked && !it.is_coordinators_own();
        Overview {
            figures: Figures::of(state, &member),
            has_pcs: state.members.all().any(is_pc),
            jobs: running_jobs(state, &member).take(JOBS_MAX).flat_map(|job| status(state, &member, job)).collect(),
            chart: (member.role == Role::Admin).then(|| state.history.chart(range.unwrap_or_default())),
        }
    });
    grid.durable().await;
    Json(overview)
}

impl Figures {
    pub fn of(state: &State, member: &Member) -> Self {
        let is_admin = member.role == Role::Admin;
        let mut times: Vec<_> = state.history.core_times().iter().filter(|it| member.sees_jobs_of(*it.0)).collect();
        times.sort_by_key(|(_, time)| std::cmp::Reverse(**time));
        let usage = times
            .into_iter()
            .map(|(user, time)| Usage { user: state.members.name_of((*user).into()), core_hours: hours(*time) });
        let halted = state.rollouts.all().iter().filter_map(|(name, rollout)| {
            let reason = rollout.halted.clone()?;
            Some(HaltedRollout { version: name.version().to_string(), platform: name.platform().into(), reason })
        });
        Self {
            cores: state.history.cores(),
            workers: WorkerState::ALL.map(|it| (it, state.history.workers_in(it))).into(),
            queue: Queue::of(running_jobs(state, member).map(|job| state.scheduler.tasks_running_and_waiting(job))),
            usage: usage.collect(),
            storage_fault: state.storage_fault.clone(),
            halted_rollouts: is_admin.then(|| halted.collect()),
        }
    }
}

pub fn hours(time: Duration) -> f64 {
    time.div_duration_f64(Duration::from_hours(1))
}
