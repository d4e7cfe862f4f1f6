//! Saves a run as one record for each token, instance and running task, under its id.
//!
//! A token keeps its record while a firing holds it. So a firing that is bound but not launched needs none.

use anyhow::{Context, Result};
use gleaner_core::{decode, encode};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::firing::Firing;
use super::ledger::Journal;
use super::marking::Token;
use super::tasks::Task;
use super::{Id, Limits, ROOT, Run};
use crate::net::{Net, Runs, Transition};
use crate::value::Value;

const COUNTERS: Id = 0;

#[derive(Serialize, Deserialize)]
pub enum Record {
    Counters { next_id: Id, fired: Vec<Vec<u64>> },
    Token { instance: Id, place: usize, value: Value },
    Instance { graph: usize, parameters: Vec<Value>, caller: Option<SavedFiring> },
    Task { task: u64, firing: SavedFiring },
}

#[derive(Serialize, Deserialize)]
pub struct SavedFiring {
    instance: Id,
    transition: usize,
    /// Each with its variable.
    tokens: Vec<(usize, Id)>,
}

impl Record {
    pub fn of_instance(graph: usize, parameters: &[Value], caller: Option<&Firing>) -> Self {
        Self::Instance { graph, parameters: parameters.to_vec(), caller: caller.map(SavedFiring::of) }
    }

    pub fn of_task(task: u64, firing: &Firing) -> Self {
        Self::Task { task, firing: SavedFiring::of(firing) }
    }
}

impl SavedFiring {
    fn of(firing: &Firing) -> Self {
        let tokens = firing.held.iter().map(|held| (held.variable, held.id)).collect();
        Self { instance: firing.instance, transition: firing.transition, tokens }
    }
}

impl Run {
    /// Reports the changes since the last save, which must be committed together. `None` deletes.
    pub fn save(&mut self, write: &mut dyn FnMut(u64, Option<Vec<u8>>)) {
        let (next_id, firings) = (self.ledger.next_id, self.firings);
        match self.start_journal() {
            Some(old) if old.changes.is_empty() && (old.first_unsaved, old.saved_firings) == (next_id, firings) => {
                return;
            }
            Some(old) => old.changes.into_iter().for_each(|(id, record)| write(id, record.as_ref().map(encode))),
            None => self.for_each_record(&mut |id, record| write(id, Some(encode(&record)))),
        }
        write(COUNTERS, Some(encode(&Record::Counters { next_id, fired: self.fired.clone() })));
    }

    /// The records may come in any order. Launched tasks are still running.
    pub fn load<'a>(net: Arc<Net>, limits: Limits, records: impl Iterator<Item = (u64, &'a [u8])>) -> Result<Self> {
        let mut run = Self::empty(net.clone(), limits);
        // A record names only lower ids.
        for (id, bytes) in records.collect::<BTreeMap<_, _>>() {
            run.restore(&net, id, decode(bytes)?).with_context(|| format!("record {id} does not fit the net"))?;
        }
        run.instances.get(&ROOT).context("the net's records are missing")?;
        run.start_journal();
        Ok(run)
    }

    fn start_journal(&mut self) -> Option<Journal> {
        let first_unsaved = self.ledger.next_id;
        self.ledger.journal.replace(Journal { first_unsaved, saved_firings: self.firings, changes: BTreeMap::new() })
    }

    fn for_each_record(&self, visit: &mut dyn FnMut(Id, Record)) {
        for (&id, instance) in &self.instances {
            visit(id, Record::of_instance(instance.graph, &instance.parameters, instance.caller.as_ref()));
            for (place, marking) in instance.places.iter().enumerate() {
                for (token_id, token) in marking.iter() {
                    visit(token_id, Record::Token { instance: id, place, value: token.value.clone() });
                }
            }
        }
        self.tasks.iter().for_each(|(task, Task { id, firing })| visit(*id, Record::of_task(*task, firing)));
        let callers = self.instances.values().filter_map(|instance| instance.caller.as_ref());
        let bound = self.bound.iter().flatten().map(|bound| &bound.firing);
        for firing in callers.chain(bound).chain(self.tasks.values().map(|task| &task.firing)) {
            let variables = &firing.transition(&self.net).rule.variables;
            for held in firing.held.iter().filter(|held| !variables[held.variable].is_read) {
                let (place, value) = (variables[held.variable].place, held.token.value.clone());
                visit(held.id, Record::Token { instance: firing.instance, place, value });
            }
        }
    }

    fn restore(&mut self, net: &Net, id: Id, record: Record) -> Option<()> {
        match record {
            Record::Counters { next_id, fired } => {
                fired.iter().map(Vec::len).eq(self.fired.iter().map(Vec::len)).then_some(())?;
                (self.ledger.next_id, self.firings, self.fired) = (next_id, fired.iter().flatten().sum(), fired);
            }
            Record::Token { instance, place, value } => {
                let instance = self.instances.get_mut(&instance)?;
                let graph = &net.graphs[instance.graph];
                let token = Token::new(value, graph.places.get(place)?).ok()?;
                self.ledger.hold(&token.value, token.bytes.into());
                instance.put(graph, place, id, token, &mut self.agenda);
            }
            Record::Instance { graph, parameters, caller } => {
                net.graphs.get(graph).filter(|graph| graph.parameters.len() == parameters.len())?;
                let caller = match caller {
                    Some(caller) => Some(self.hold_again(net, &caller, |it| it.runs == Runs::Net(graph))?),
                    None => None,
                };
                self.add_instance(net, id, graph, parameters, caller);
            }
            Record::Task { task, firing } => {
                let firing = self.hold_again(net, &firing, |it| it.action().is_some())?;
                self.tasks.insert(task, Task { id, firing });
            }
        }
        Some(())
    }

    fn hold_again(&mut self, net: &Net, saved: &SavedFiring, fits: impl Fn(&Transition) -> bool) -> Option<Firing> {
        self.hold(net, saved.instance, saved.transition, &saved.tokens).filter(|it| fits(it.transition(net)))
    }
}
