//! A running net and its sub-nets, with their tokens and firings.

use super::NetPicture;
use super::states::{NodeState, StateCounts};
use gleaner_core::{JobState, TaskId};
use gleaner_flow::{Census, Graph, GraphCensus, PlaceCensus, Runs, Transition, TransitionCensus};
use gleaner_scheduler::Survey;
use gleaner_scheduler::bags::Launch;
use serde::Serialize;
use utoipa::ToSchema;

const TASKS_LISTED_MAX: usize = 12;

/// The job's net, or the sub-net of one transition with all of its instances added up.
#[derive(Debug, Serialize, ToSchema)]
pub struct LiveNet {
    pub file: String,
    /// The transitions that lead to it from the job's net.
    pub path: Vec<String>,
    /// A sub-net has one for each firing that is under way.
    pub instances: u64,
    pub picture: NetPicture,
    /// In the picture's order.
    pub places: Vec<LivePlace>,
    /// In the picture's order.
    pub transitions: Vec<LiveTransition>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct LivePlace {
    /// Without those that a firing has taken.
    pub tokens: u64,
    /// The oldest five, shortened. Plain tokens are left out.
    pub samples: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct LiveTransition {
    /// A planned one holds its tokens, and is not yet a task.
    pub firings: StateCounts,
    /// At most 12: any that failed, then running ones, then those that ended last.
    pub tasks: Vec<TransitionTask>,
    /// Its place among the job's nets.
    pub sub_net: Option<usize>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct TransitionTask {
    /// Counted from 1.
    pub number: u64,
    pub state: NodeState,
}

pub(super) fn live_nets(census: &Census, survey: &Survey) -> Vec<LiveNet> {
    // A sub-net comes after the net that runs it.
    let mut paths = vec![Vec::new(); census.graphs.len()];
    let live_net = |(number, (graph, counted)): (usize, (&Graph, &GraphCensus))| {
        let path = std::mem::take(&mut paths[number]);
        let mut transitions = Vec::new();
        for (transition, counted) in graph.transitions.iter().zip(&counted.transitions) {
            let live = live_transition(transition, counted, census, survey);
            if let Some(sub_net) = live.sub_net {
                paths[sub_net] = [&path[..], std::slice::from_ref(&transition.name)].concat();
            }
            transitions.push(live);
        }
        let place = |place: &PlaceCensus| LivePlace { tokens: place.tokens, samples: place.samples() };
        let (picture, places) = (NetPicture::of(graph), counted.places.iter().map(place).collect());
        LiveNet { file: graph.name.clone(), path, instances: counted.instances, picture, places, transitions }
    };
    census.net.graphs.iter().zip(&census.graphs).enumerate().map(live_net).collect()
}

fn live_transition(
    transition: &Transition,
    counted: &TransitionCensus,
    census: &Census,
    survey: &Survey,
) -> LiveTransition {
    let (runs, action) = (transition.runs, transition.action());
    let mut firings = StateCounts { finished: counted.firings, ..Default::default() };
    firings.add(NodeState::unmade(survey), counted.bound);
    let sub_net = if let Runs::Net(graph) = runs { Some(graph).filter(|it| *it < census.graphs.len()) } else { None };
    let under_way = if survey.state == JobState::Running { NodeState::Started } else { NodeState::Cancelled };
    firings.add(under_way, sub_net.map_or(0, |graph| census.graphs[graph].instances));

    let listed = |task| TransitionTask { number: Launch::number(task), state: NodeState::of(task, survey) };
    let mut tasks: Vec<_> = counted.tasks.iter().map(|task| listed(TaskId(*task))).collect();
    tasks.iter().for_each(|task| firings.add(task.state, 1));
    let ended = survey.recent.iter().filter(|(_, kind)| action == Some((*kind).into()));
    tasks.extend(ended.map(|(task, _)| listed(*task)));
    firings.failed = tasks.iter().filter(|task| task.state == NodeState::Failed).count() as u64;
    tasks.sort_by_key(|task| (task.state != NodeState::Failed, task.state != NodeState::Started));
    tasks.truncate(TASKS_LISTED_MAX);
    LiveTransition { firings, tasks, sub_net }
}
