//! The graph of a job: a sort's DAG, or a workflow's net.

mod dag;
mod live_net;
mod net_picture;
mod states;
#[cfg(test)]
mod tests;

pub use dag::{Band, DagTask, SortDag};
use gleaner_core::{JobId, TaskId};
use gleaner_scheduler::{Scheduler, Shape, Survey};
pub use live_net::{LiveNet, LivePlace, LiveTransition, TransitionTask};
pub use net_picture::{ArcKind, ArcPicture, NetPicture, PlacePicture, TransitionPicture};
use serde::Serialize;
pub use states::{NodeState, StateCounts};
use utoipa::ToSchema;

/// The places and transitions of all the nets that are shown.
const NET_NODES_MAX: usize = 2000;

/// A job of independent tasks has neither a DAG nor nets.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct JobGraph {
    pub dag: Option<SortDag>,
    /// The job's own net is first.
    pub nets: Vec<LiveNet>,
    /// Those that would take the places and transitions past 2,000.
    pub nets_left_out: usize,
}

/// All that needs the scheduler. [`Snapshot::graph`] does the rest, which takes longer.
pub struct Snapshot(Option<Survey>);

pub fn snapshot(scheduler: &Scheduler, job: JobId) -> Snapshot {
    Snapshot(scheduler.survey(job, NET_NODES_MAX))
}

impl Snapshot {
    /// Those that ended last, and then those that have not finished.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = TaskId> {
        self.0.iter().flat_map(|it| it.recent.iter().map(|(task, _)| *task).chain(it.standings.keys().copied()))
    }

    pub fn graph(&self) -> JobGraph {
        let Some(survey) = &self.0 else { return JobGraph::default() };
        match &survey.shape {
            Shape::Dag(dag) => JobGraph { dag: Some(SortDag::of(&**dag, survey)), ..JobGraph::default() },
            Shape::Net(census) => {
                let nets_left_out = census.net.graphs.len() - census.graphs.len();
                JobGraph { dag: None, nets: live_net::live_nets(census, survey), nets_left_out }
            }
        }
    }
}
