//! Firings that are tasks: bound, then launched, then completed or aborted.

use anyhow::{Result, anyhow};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::batch::Batch;
use super::firing::{Firing, failure, with_values};
use super::records::Record;
use super::results::{Outcome, Results};
use super::trial::Binding;
use super::{Id, Run, instance_in};
use crate::expression::{Evaluator, Expression, Frame};
use crate::handing::{Call, encode_handed};
use crate::net::Net;
use crate::rule::Work;
use crate::value::{BlockName, File, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    Program {
        arguments: Vec<String>,
        environment: Vec<(String, String)>,
        /// A file or a string.
        stdin: Option<Value>,
        /// Each with its path in the program's folder.
        mounts: Vec<(String, Arc<File>)>,
    },
    Step {
        with: BTreeMap<String, Value>,
    },
    SubNet(Call),
}

/// A firing that holds its tokens and waits for a task.
pub struct Bound {
    pub firing: Firing,
    launch: Launch,
    launch_bytes: u64,
}

pub struct Task {
    /// The key of its record.
    pub id: Id,
    pub firing: Firing,
}

impl Run {
    pub fn has_launch(&self, action: usize) -> bool {
        !self.bound[action].is_empty()
    }

    /// Needs `has_launch(action)`, and a number that no running task has.
    pub fn launch(&mut self, action: usize, task: u64) -> Launch {
        let Bound { firing, launch, launch_bytes } = self.bound[action].pop_front().expect("the action has a launch");
        let (instance_id, transition) = (firing.instance, firing.transition);
        self.ledger.bytes -= launch_bytes;
        let id = self.ledger.create(|| Record::of_task(task, &firing));
        self.tasks.insert(task, Task { id, firing });

        let instance = instance_in(&mut self.instances, instance_id);
        instance.transitions[transition].is_bound = false;
        if instance.rouse(transition) {
            // After an error the transition stays on the agenda, so `advance` reports it.
            self.take_turn(&self.net.clone(), instance_id, transition).ok();
        }
        launch
    }

    /// On an error nothing is given or released, and the firing's tokens go back.
    pub fn complete(&mut self, task: u64, results: Results) -> Result<()> {
        let net = self.net.clone();
        let firing = self.forget_task(task).ok_or_else(|| anyhow!("task {task} is not running"))?;
        let given = self.give_results(&net, &firing, results);
        if given.is_ok() {
            self.ledger.release_if_unnamed(BlockName::Output(task));
        }
        self.end_firing(&net, firing, given.is_ok());
        given
    }

    /// Gives the firing's tokens back, as old as they were.
    pub fn abort(&mut self, task: u64) {
        if let Some(firing) = self.forget_task(task) {
            self.end_firing(&self.net.clone(), firing, false);
        }
    }

    /// The transition, its location and its variables.
    pub fn describe(&self, task: u64) -> String {
        let Some(Task { firing, .. }) = self.tasks.get(&task) else { return format!("task {task}") };
        let (name, transition) = (&self.net.actions[self.action_of(task)].name, firing.transition(&self.net));
        format!("`{name}` ({}){}", transition.location, with_values(transition, &firing.values(&self.net)))
    }

    /// The task must be running.
    pub fn action_of(&self, task: u64) -> usize {
        self.tasks[&task].firing.transition(&self.net).action().expect("only an action is launched")
    }

    pub(super) fn bind(&mut self, net: &Net, (id, index): (Id, usize), action: usize, binding: &Binding) -> Result<()> {
        let instance = &self.instances[&id];
        let (graph, transition) = (instance.graph, &net.graphs[instance.graph].transitions[index]);
        self.check_firings(transition)?;
        let frame = Frame::new(&instance.parameters, &binding.values);
        self.evaluator.meter.renew();
        let mut token_bytes = 0;
        let launch = match &transition.rule.work {
            Work::Program { command, .. } => command.launch(&frame, &net.reserved, &mut self.evaluator),
            Work::Step { with, .. } => step(with, &frame, &mut self.evaluator),
            Work::Net { graph, inputs, .. } => {
                let start = self.start_of(net, (id, index), *graph, inputs, binding)?;
                self.check_room(net, *graph, &start.batch)?;
                token_bytes = start.batch.bytes;
                let call = start.into_call(*graph);
                let fits =
                    encode_handed(&call, "inputs").map_err(|problem| format!("{}: {problem}", transition.location));
                fits.map(|_| Launch::SubNet(call))
            }
            Work::Nothing => unreachable!("only an action is bound"),
        };
        let launch = launch.map_err(|problem| failure(problem, transition, &binding.values))?;
        let launch_bytes = self.evaluator.meter.allocated_bytes().max(token_bytes);
        let bytes = launch_bytes + Firing::bytes_for(binding.tokens.len());
        self.check_room(net, graph, &Batch { tokens: Vec::new(), bytes })?;
        self.ledger.bytes += launch_bytes;
        let firing = self.hold(net, id, index, &binding.tokens).expect("the search has just found these tokens");
        self.bound[action].push_back(Bound { firing, launch, launch_bytes });
        Ok(())
    }

    fn forget_task(&mut self, task: u64) -> Option<Firing> {
        let Task { id, firing } = self.tasks.remove(&task)?;
        self.ledger.delete(id);
        Some(firing)
    }

    fn give_results(&mut self, net: &Net, firing: &Firing, results: Results) -> Result<()> {
        let transition = firing.transition(net);
        let mut outcome = Outcome::of(firing.values(net));
        outcome.add_results(results, net, transition, &mut self.evaluator.meter)?;
        self.give(net, (firing.instance, firing.transition), &outcome.values, &outcome.missing)
    }
}

fn step(with: &[(String, Expression)], frame: &Frame, evaluator: &mut Evaluator) -> Result<Launch, String> {
    let with = with.iter().map(|(name, expression)| Ok((name.clone(), evaluator.evaluate(expression, frame)?)));
    Ok(Launch::Step { with: with.collect::<Result<_, String>>()? })
}
