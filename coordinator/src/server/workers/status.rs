//! A worker's state, as the command line, the dashboard and the history all name it.

use super::sessions::Sessions;
use crate::server::grid::{Grid, State};
use crate::server::history::Cores;
use crate::server::members::Member;
use crate::server::printable::printable;
use gleaner_net::protocol::{Hindrance, Role, WorkerStatus};
use gleaner_scheduler::{Scheduler, WorkerView};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;
use utoipa::ToSchema;

static UNSEEN: LazyLock<WorkerView> = LazyLock::new(WorkerView::default);

/// Those that need attention come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorkerState {
    Unapproved,
    Quarantined,
    Working,
    Idle,
    Waiting,
    Draining,
    Drained,
    Offline,
    Revoked,
}

/// A worker as it is now.
pub struct Sighting<'a> {
    pub state: WorkerState,
    pub reason: Option<&'a str>,
    pub relay: Option<&'a str>,
    pub cores: Cores,
    pub view: &'a WorkerView,
}

impl WorkerState {
    pub const ALL: [Self; 9] = {
        use WorkerState::*;
        [Unapproved, Quarantined, Working, Idle, Waiting, Draining, Drained, Offline, Revoked]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Unapproved => "unapproved",
            Self::Quarantined => "quarantined",
            Self::Working => "working",
            Self::Idle => "idle",
            Self::Waiting => "waiting",
            Self::Draining => "draining",
            Self::Drained => "drained",
            Self::Offline => "offline",
            Self::Revoked => "revoked",
        }
    }

    pub fn is_connected(self) -> bool {
        !matches!(self, Self::Unapproved | Self::Offline | Self::Revoked)
    }
}

impl Grid {
    pub fn map_workers<T>(&self, view: impl Fn(&State, &Member) -> T) -> Vec<T> {
        self.find_members(|state, member| (member.role == Role::Worker).then(|| view(state, member)))
    }
}

impl<'a> Sighting<'a> {
    pub fn of(member: &'a Member, scheduler: &'a Scheduler, sessions: &'a Sessions) -> Self {
        let view = scheduler.worker(member.id.into()).unwrap_or(&UNSEEN);
        let session = sessions.get(member.id.into());
        let (withheld, relay) = (session.map(|it| &it.withheld), session.and_then(|it| Some(it.line.relay()?.0)));
        let (reason, has_tasks) = (withheld.and_then(|withheld| withheld.reason.as_deref()), view.leases() > 0);
        let (state, reason) = match view.quarantine {
            _ if member.revoked => (WorkerState::Revoked, None),
            _ if member.unapproved.is_some() => (WorkerState::Unapproved, member.unapproved.as_deref()),
            _ if !view.connected => (WorkerState::Offline, None),
            Some((_, cause)) => (WorkerState::Quarantined, Some(cause)),
            _ if member.draining => (if has_tasks { WorkerState::Draining } else { WorkerState::Drained }, None),
            _ if view.capacity.cores == 0 => (WorkerState::Waiting, reason),
            _ => (if has_tasks { WorkerState::Working } else { WorkerState::Idle }, reason),
        };
        let mut cores = Cores::default();
        if state.is_connected() {
            // Leases beyond the cores are only waiting there.
            cores.working = view.cores_leased().min(view.capacity.cores.into());
            let takes_tasks = matches!(state, WorkerState::Working | WorkerState::Idle);
            let free = u64::from(view.capacity.cores) - cores.working;
            *(if takes_tasks { &mut cores.available } else { &mut cores.unavailable }) = free;
            match withheld {
                Some(withheld) if withheld.hindrance == Hindrance::Owner && state == WorkerState::Waiting => {
                    cores.in_owners_use = withheld.cores.into()
                }
                _ => cores.unavailable += withheld.map_or(0, |withheld| u64::from(withheld.cores)),
            }
        }
        Self { state, reason, relay, cores, view }
    }

    pub fn status(&self, member: &Member) -> WorkerStatus {
        let capacity = &self.view.capacity;
        WorkerStatus {
            name: member.name.clone(),
            state: self.state.name().into(),
            reason: self.reason.map(String::from),
            relay: self.relay.map(String::from),
            platform: printable(member.release.as_ref().map_or(&capacity.platform, |release| release.platform())),
            version: match &member.release {
                Some(release) => Some(release.version().to_string()),
                None => member.is_coordinators_own().then(|| env!("CARGO_PKG_VERSION").into()),
            },
            cores: capacity.cores,
            memory_bytes: capacity.memory_bytes,
            disk_bytes: capacity.disk_bytes,
            gpus: capacity.gpus,
            labels: capacity.labels.union(&member.labels).map(|label| printable(label)).collect(),
            runs_programs: capacity.runs_programs,
            tasks_running: self.view.leases() as u64,
            tasks_finished: self.view.tasks_finished,
        }
    }
}

impl State {
    pub fn sight<'a>(&'a self, member: &'a Member) -> Sighting<'a> {
        Sighting::of(member, &self.scheduler, &self.sessions)
    }
}
