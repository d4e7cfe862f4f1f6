//! A Petri net as a bag: each firing that runs something is a task. Every MapReduce job is one too.

mod at_relay;
mod ending;
mod files;
mod handing;
mod map_reduce;
mod pages;
mod programs;
mod start;
mod steps;

use super::Shipment;
use crate::{Bag, BagRecords, Ended, Kind, LatePart, Outline, Shape, Task, Wanted};
use anyhow::{Result, ensure};
pub use at_relay::{Returned, sub_net_bag};
pub use ending::Ending;
use gleaner_core::{Block, Counters, Needs, OutputUse, Program, TaskId, Work};
use gleaner_flow::{BlockName, Launch, Limits, Net, Results, Run};
use gleaner_steps::Computation;
pub use handing::with_relays;
pub use map_reduce::{Chunk, Layout, MapReducePlan, PartFiles};
use serde::{Deserialize, Serialize};
pub use start::{Given, Start};
use std::sync::Arc;
use std::time::Duration;

/// A few milliseconds of firing.
const FUEL_PER_PLAN: u32 = 2000;
/// Enough to bind what a result enables, so that its worker has the next task at once.
const FUEL_PER_RESULT: u32 = 200;
/// Ended tasks stay in memory, so a net that loops for ever must be stopped.
const TASKS_MAX: u64 = 2_000_000;
const ACTIONS_MAX: usize = 10_000;
const COUNTERS_MAX: usize = 1000;
const RETRIES_DEFAULT: u32 = 1;
/// The run's own records have lower keys.
const STATE_KEY: u64 = u64::MAX;

#[derive(Serialize, Deserialize)]
pub struct Flow {
    pub start: Start,
    pub limits: Limits,
    pub shipments: Vec<Shipment>,
    /// One for each of the net's actions. Any that are missing have the default.
    pub actions: Vec<Placed>,
    /// One for each of the net's built-in jobs.
    pub jobs: Vec<FlowJob>,
    /// In place of each transition's own.
    pub timeout: Option<Duration>,
}

/// What the submitter has found out about a transition's program.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Placed {
    pub platforms: Vec<String>,
    /// Its name in the task's folder, if that is not as written.
    pub program: Option<String>,
    /// The places among the shipments of those that belong to nets in other folders.
    pub withheld: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FlowJob {
    pub computation: Computation,
    /// `None` if it runs no programs. Otherwise it has any command that starts the submitter's own, and its variables.
    pub program: Option<Program>,
    /// For a job that runs programs. A transition's own needs come first.
    pub needs: Needs,
    pub retries: Option<u32>,
    pub timeout: Option<Duration>,
    pub layout: Layout,
}

struct FlowBag {
    plan: Flow,
    net: Arc<Net>,
    run: Run,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    made: u64,
    counters: Counters,
}

impl Flow {
    pub(super) fn open(self, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
        self.shipments.iter().try_for_each(|shipment| shipment.check(inputs))?;
        let mut net = self.start.compile()?;
        self.shipments.iter().flat_map(|shipment| &shipment.names).for_each(|name| net.reserve_path(name));
        let net = Arc::new(net);
        ensure!(net.actions.len() <= ACTIONS_MAX, "a net has at most {ACTIONS_MAX} transitions that run something");
        let is_planned = |job: usize| job < self.jobs.len();
        ensure!(net.actions.iter().all(|action| action.job.is_none_or(is_planned)), "a built-in job has no plan");
        let state: Option<State> = records.get(STATE_KEY)?;
        let run = match state {
            Some(_) => Run::load(
                net.clone(),
                self.limits,
                pages::load(records)?.iter().map(|(key, value)| (*key, &value[..])),
            )?,
            None => self.start.run(net.clone(), &self.jobs, inputs, self.limits)?,
        };
        let bag = FlowBag { plan: self, net, run, state: state.unwrap_or_default() };
        bag.check_handed()?;
        Ok(Box::new(bag))
    }
}

impl FlowBag {
    fn results(&self, ended: &Ended) -> Result<Results> {
        ensure!(ended.outcome.failure.is_none(), self.describe_failure(ended));
        ensure!(
            self.state.made <= TASKS_MAX,
            "the net has run {TASKS_MAX} tasks, which is the limit; does a loop never end?"
        );
        match &ended.description.work {
            Work::Step(operation, _) => self.step_results(&operation.decode()?, ended),
            Work::SubNet(_) => handing::results(ended),
            _ => programs::results(&self.net.actions[usize::from(ended.description.kind)], ended),
        }
    }

    fn kind(&self, number: usize) -> Kind {
        let (action, job) = (&self.net.actions[number], self.job_with_programs(number));
        if let Some(handed) = &action.handed {
            return self.handed_kind(&action.name, handed);
        }
        let (own, base) = (&action.needs, job.map_or_else(Needs::default, |job| job.needs.clone()));
        let needs = Needs {
            cores: own.cores.max(base.cores),
            memory_bytes: own.memory_bytes.or(base.memory_bytes),
            gpus: own.gpus.max(base.gpus),
            labels: &own.labels | &base.labels,
            platforms: self.plan.actions.get(number).map_or(base.platforms, |placed| placed.platforms.clone()),
            runs_programs: action.job.is_none() || job.is_some(),
        };
        let retries = own.retries.or(job.and_then(|job| job.retries)).unwrap_or(RETRIES_DEFAULT);
        Kind { name: action.name.clone(), needs, retries: Some(retries), for_relay: None }
    }
}

impl Bag for FlowBag {
    fn has_task(&self) -> bool {
        (0..self.net.actions.len()).any(|action| self.run.has_launch(action))
    }

    fn has_task_of(&self, kind: u16) -> bool {
        self.run.has_launch(kind.into())
    }

    fn make_task(&mut self, Wanted { kind, .. }: Wanted, _: &mut BagRecords) -> (TaskId, Task) {
        let id = TaskId(self.state.made);
        self.state.made += 1;
        let mut task = match self.run.launch(kind.into(), id.0) {
            Launch::Program { arguments, environment, stdin, mounts } => {
                self.program_task(kind, arguments, environment, stdin, mounts)
            }
            Launch::Step { with } => self.step_task(kind, &with),
            Launch::SubNet(call) => self.sub_net_task(kind, call),
        };
        self.equip(id, &mut task);
        (id, task)
    }

    fn accept(&mut self, ended: Ended, _: &mut BagRecords) -> Result<()> {
        let results = self.results(&ended).inspect_err(|_| self.run.abort(ended.task.0))?;
        self.run.complete(ended.task.0, results)?;
        ended.outcome.answer.iter().for_each(|answer| add_counters(&mut self.state.counters, &answer.counters));
        self.run.advance(FUEL_PER_RESULT)
    }

    fn outline(&self) -> Outline {
        match &self.plan.start {
            Start::MapReduce(plan) => plan.outline(self.state.made),
            _ => Outline { plan: "workflow".into(), tasks: self.state.made, result_parts: Some(0) },
        }
    }

    fn shape(&self, nodes_max: usize) -> Option<Shape> {
        Some(Shape::Net(self.run.census(nodes_max)))
    }

    fn kinds(&self) -> Option<Vec<Kind>> {
        Some((0..self.net.actions.len()).map(|action| self.kind(action)).collect())
    }

    fn is_planning(&self) -> bool {
        self.run.wants_advance()
    }

    fn plan(&mut self) -> Result<()> {
        self.run.advance(FUEL_PER_PLAN)
    }

    fn take_spent(&mut self) -> Vec<TaskId> {
        let maker = |block| if let BlockName::Output(task) = block { Some(TaskId(task)) } else { None };
        self.run.take_released().into_iter().filter_map(maker).collect()
    }

    fn save(&mut self, records: &mut BagRecords) {
        records.put(STATE_KEY, &self.state);
        pages::save(records, |write| self.run.save(write));
    }

    fn conclude(&self) -> Result<Vec<LatePart>> {
        match self.plan.start {
            Start::MapReduce(_) => Ok(Vec::new()),
            Start::Net { .. } => Ok(Ending::of(&self.net.graphs[0], &self.run)?.into_parts()),
            Start::SubNet { .. } => at_relay::conclude(&self.run),
        }
    }

    fn counters(&self) -> Counters {
        let mut counters = self.state.counters.clone();
        if !matches!(self.plan.start, Start::MapReduce(_)) {
            // Relays have counted those of their sub-nets.
            let firings = counters.entry("Net".into()).or_default().entry("Firings".into()).or_default();
            *firings = firings.saturating_add(self.run.firings() as i64);
        }
        counters
    }

    fn ignores_content(&self, task: &Task) -> bool {
        let is_a_run = task.outputs[0] == OutputUse::Intermediate
            && self.net.actions[usize::from(task.kind)].step.as_deref() != Some("sample");
        matches!(self.plan.start, Start::MapReduce(_)) && is_a_run
    }

    fn can_resume(&self) -> bool {
        true
    }

    fn remake(&self, id: TaskId, old: &Task) -> Option<Task> {
        let mut task = old.clone();
        self.equip(id, &mut task);
        Some(task)
    }
}

fn add_counters(totals: &mut Counters, further: &Counters) {
    let mut count: usize = totals.values().map(|group| group.len()).sum();
    for (group, name, amount) in
        further.iter().flat_map(|(group, all)| all.iter().map(move |(name, n)| (group, name, n)))
    {
        if let Some(total) = totals.get_mut(group).and_then(|group| group.get_mut(name)) {
            *total = total.saturating_add(*amount);
        } else if count < COUNTERS_MAX {
            count += 1;
            totals.entry(group.clone()).or_default().insert(name.clone(), *amount);
        }
    }
}
