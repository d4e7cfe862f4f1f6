//! One run of a net. Its owner calls `advance`, makes tasks of the launches, and reports their results.

mod agenda;
mod batch;
mod census;
mod firing;
mod handed;
mod instance;
mod ledger;
mod limits;
mod marking;
mod matcher;
mod pool;
mod records;
mod results;
mod sub_nets;
mod tasks;
mod trial;
mod turn;

use anyhow::Result;
use gleaner_core::bad_input;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use self::agenda::Agenda;
use self::batch::Start;
pub use self::census::{Census, GraphCensus, PlaceCensus, TransitionCensus};
use self::instance::Instance;
use self::ledger::Ledger;
pub use self::limits::Limits;
pub use self::results::{Results, program_results, reads_stdout, reads_text};
use self::sub_nets::Crowd;
pub use self::tasks::Launch;
use self::tasks::{Bound, Task};
use self::trial::Binding;
use crate::expression::{Evaluator, Meter};
use crate::inputs::Input;
use crate::kind::Kind;
use crate::net::Net;
use crate::value::{BlockName, Value};

/// Tokens, instances and tasks draw their ids from one rising counter, so a lower id is older.
type Id = u64;

const ROOT: Id = 1;
/// A unit of fuel is about a simple firing.
const STEPS_PER_FUEL: usize = 32;

pub struct Run {
    net: Arc<Net>,
    limits: Limits,
    instances: BTreeMap<Id, Instance>,
    /// For each graph.
    crowds: Vec<Crowd>,
    /// For each action.
    bound: Vec<VecDeque<Bound>>,
    tasks: BTreeMap<u64, Task>,
    agenda: Agenda,
    ledger: Ledger,
    evaluator: Evaluator,
    /// Kept only for its allocations.
    binding: Binding,
    firings: u64,
    /// The firings of each transition of each graph.
    fired: Vec<Vec<u64>>,
}

impl Run {
    /// Each input is one token of an input place, or the value of a parameter.
    pub fn start(net: Arc<Net>, inputs: Vec<(String, Value)>, limits: Limits) -> Result<Self> {
        let mut run = Self::empty(net.clone(), limits);
        let root = &net.graphs[0];
        let mut start = Start::new(root);
        for (name, value) in inputs {
            let input = root.input(&name).map_err(|problem| bad_input!("{}: {problem}", root.name))?;
            let set = match (input, root.kind_of(input), value) {
                (Input::Place(place), Kind::Token, Value::Int(count)) => start.set_plain(place, count),
                (_, _, value) => start.set(input, value).map(drop),
            };
            set.map_err(|problem| bad_input!("--input {name}: {problem}"))?;
        }
        if let Some(name) = root.missing_input(|input| start.has(input)) {
            return Err(bad_input!("{}: the input `{name}` has no token: add --input {name}=...", root.name));
        }
        start.add_defaults();
        run.check_room(&net, 0, &start.batch)?;
        run.instantiate(&net, 0, start, None);
        Ok(run)
    }

    fn empty(net: Arc<Net>, limits: Limits) -> Self {
        Self {
            limits,
            instances: BTreeMap::new(),
            crowds: net.graphs.iter().map(|_| Crowd::default()).collect(),
            bound: net.actions.iter().map(|_| VecDeque::new()).collect(),
            tasks: BTreeMap::new(),
            agenda: Agenda::default(),
            ledger: Ledger::starting_at(ROOT),
            evaluator: Evaluator::new(Meter::new(limits.marking_bytes)),
            binding: Binding::default(),
            firings: 0,
            fired: net.graphs.iter().map(|graph| vec![0; graph.transitions.len()]).collect(),
            net,
        }
    }

    /// Fires and binds until the fuel is spent. A firing is never split, so a huge one overdraws.
    ///
    /// A firing that fails changes nothing, and fails again in a later call.
    pub fn advance(&mut self, fuel: u32) -> Result<()> {
        let net = self.net.clone();
        let steps_end = self.evaluator.meter.steps() + u64::from(fuel) * STEPS_PER_FUEL as u64;
        while self.evaluator.meter.steps() < steps_end {
            if let Some(&instance) = self.agenda.ended.front() {
                self.end_instance(&net, instance)?;
                self.agenda.ended.pop_front();
            } else if let Some((instance, transition)) = self.agenda.next() {
                self.take_turn(&net, instance, transition)?;
            } else {
                break;
            }
        }
        Ok(())
    }

    pub fn wants_advance(&self) -> bool {
        !self.agenda.is_empty()
    }

    /// Nothing is enabled, bound or running.
    pub fn is_done(&self) -> bool {
        self.instances[&ROOT].is_idle()
    }

    /// Those that have given their tokens, in sub-nets too.
    pub fn firings(&self) -> u64 {
        self.firings
    }

    /// Of the root, oldest first, without those that a firing has taken.
    pub fn tokens(&self, place: usize) -> impl Iterator<Item = &Value> {
        self.instances[&ROOT].places[place].iter().map(|(_, token)| &token.value)
    }

    pub fn count(&self, place: usize) -> usize {
        self.instances[&ROOT].places[place].len()
    }

    /// The blocks that nothing names any more. They are not saved, so take them before each `save`.
    pub fn take_released(&mut self) -> Vec<BlockName> {
        self.ledger.take_released()
    }
}

/// An instance outlives every turn and firing that names it.
fn instance_in(instances: &mut BTreeMap<Id, Instance>, id: Id) -> &mut Instance {
    instances.get_mut(&id).expect("an instance ends only when it is idle")
}
