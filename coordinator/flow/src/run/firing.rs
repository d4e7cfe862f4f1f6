//! A firing that holds its tokens while a task or a sub-net runs, and how any firing gives.

use anyhow::{Error, Result, anyhow};

use super::batch::{Batch, Giver};
use super::marking::Token;
use super::records::Record;
use super::{Id, Run, instance_in};
use crate::expression::Frame;
use crate::net::{Net, Transition};
use crate::value::{Value, shortened};

/// For each token that it holds: the entry here, and the one in a list variable.
const HELD_BYTES: u64 = 80;
const VARIABLES_SHOWN_MAX: usize = 8;

pub struct Firing {
    pub instance: Id,
    pub graph: usize,
    pub transition: usize,
    pub held: Vec<Held>,
}

pub struct Held {
    pub variable: usize,
    pub id: Id,
    /// A copy, if it is only read.
    pub token: Token,
}

impl Firing {
    pub fn transition<'a>(&self, net: &'a Net) -> &'a Transition {
        &net.graphs[self.graph].transitions[self.transition]
    }

    /// Of its variables.
    pub fn values(&self, net: &Net) -> Vec<Value> {
        let variables = self.transition(net).rule.variables.iter().enumerate();
        let values = variables.map(|(index, variable)| {
            let mut values = self.held.iter().filter(|held| held.variable == index).map(|it| it.token.value.clone());
            if variable.weight.is_some() { Value::list(values) } else { values.next().unwrap_or(Value::Null) }
        });
        values.collect()
    }

    pub fn bytes_for(tokens: usize) -> u64 {
        HELD_BYTES * tokens as u64
    }
}

impl Run {
    /// `None` if a token is not there, which only damaged records can cause.
    pub(super) fn hold(&mut self, net: &Net, id: Id, transition: usize, tokens: &[(usize, Id)]) -> Option<Firing> {
        let instance = self.instances.get_mut(&id)?;
        let graph = &net.graphs[instance.graph];
        let variables = &graph.transitions.get(transition)?.rule.variables;
        instance.begin_work();
        let held = tokens.iter().map(|&(variable, id)| {
            let place = variables.get(variable)?.place;
            self.evaluator.meter.count(8 + graph.places[place].watchers.len());
            let token = match variables[variable].is_read {
                true => instance.start_reading(graph, place, id, &mut self.agenda)?,
                false => instance.take(graph, place, id, &mut self.agenda)?,
            };
            Some(Held { variable, id, token })
        });
        let held = held.collect::<Option<_>>()?;
        self.ledger.bytes += Firing::bytes_for(tokens.len());
        Some(Firing { instance: id, graph: instance.graph, transition, held })
    }

    /// Its tokens are used up if it has given, and otherwise go back.
    pub(super) fn end_firing(&mut self, net: &Net, firing: Firing, has_given: bool) {
        let (graph, variables) = (&net.graphs[firing.graph], &firing.transition(net).rule.variables);
        let instance = instance_in(&mut self.instances, firing.instance);
        self.ledger.bytes -= Firing::bytes_for(firing.held.len());
        for Held { variable, id, token } in firing.held {
            let place = variables[variable].place;
            match variables[variable].is_read {
                true => instance.stop_reading(graph, place, id, &mut self.agenda),
                false if has_given => self.ledger.delete_token(id, &token),
                false => instance.put_back(graph, place, id, token, &mut self.agenda),
            }
        }
        instance.end_work(&mut self.agenda);
    }

    /// Gives all of a transition's tokens, or none. `values` are its variables, followed by the results of its work.
    pub(super) fn give(
        &mut self,
        net: &Net,
        (id, number): (Id, usize),
        values: &[Value],
        missing: &[(usize, String)],
    ) -> Result<()> {
        let instance = &self.instances[&id];
        let (index, graph) = (instance.graph, &net.graphs[instance.graph]);
        let transition = &graph.transitions[number];
        self.check_firings(transition)?;
        self.evaluator.meter.renew();
        let mut giver = Giver {
            evaluator: &mut self.evaluator,
            frame: Frame { parameters: &instance.parameters, variables: values, missing },
            bytes_max: self.limits.marking_bytes,
            location: &transition.location,
        };
        let mut batch = Batch::default();
        for (place, gift) in &transition.rule.gives {
            batch.evaluate(graph, *place, gift, &mut giver).map_err(|problem| failure(problem, transition, values))?;
        }
        self.check_room(net, index, &batch)?;
        self.put_all(net, id, batch);
        self.firings += 1;
        self.fired[index][number] += 1;
        Ok(())
    }

    pub(super) fn put_all(&mut self, net: &Net, id: Id, batch: Batch) {
        let instance = instance_in(&mut self.instances, id);
        let graph = &net.graphs[instance.graph];
        for (place, token) in batch.tokens {
            self.evaluator.meter.count(4 + graph.places[place].watchers.len());
            self.ledger.hold(&token.value, token.bytes.into());
            let token_id = self.ledger.create(|| Record::Token { instance: id, place, value: token.value.clone() });
            instance.put(graph, place, token_id, token, &mut self.agenda);
        }
    }
}

/// `problem` starts with its location.
pub fn failure(problem: String, transition: &Transition, values: &[Value]) -> Error {
    anyhow!("{problem} (in the transition `{}`{})", transition.name, with_values(transition, values))
}

/// Leaves out plain tokens, and variables that have no token yet.
pub fn with_values(transition: &Transition, values: &[Value]) -> String {
    let bound = transition.rule.variables.iter().zip(values).filter(|(_, value)| **value != Value::Null);
    let shown =
        bound.take(VARIABLES_SHOWN_MAX).map(|(variable, value)| format!("{} = {}", variable.name, shortened(value)));
    let shown = shown.collect::<Vec<_>>().join(", ");
    if shown.is_empty() { shown } else { format!(", with {shown}") }
}
