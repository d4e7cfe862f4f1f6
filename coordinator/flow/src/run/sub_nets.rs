//! Starts and ends instances.

use anyhow::Result;
use std::collections::VecDeque;

use super::batch::{Giver, Start};
use super::firing::{Firing, failure};
use super::instance::Instance;
use super::records::Record;
use super::results::Outcome;
use super::trial::Binding;
use super::{Id, Run};
use crate::expression::Frame;
use crate::inputs::Input;
use crate::net::{Graph, Net};
use crate::rule::{Gift, Output, Work};
use crate::value::Value;

const INSTANCES_MAX: usize = 1024;

/// The instances of one graph, and so of the one transition that runs it.
#[derive(Default)]
pub struct Crowd {
    live: usize,
    /// Callers that wait for room, each with its transition.
    pub waiting: VecDeque<(Id, usize)>,
}

impl Run {
    /// One instance is always allowed, so waiting cannot become a deadlock.
    pub(super) fn has_room_for(&self, graph: usize) -> bool {
        let live = self.crowds[graph].live;
        live == 0 || (live < INSTANCES_MAX && self.ledger.bytes < self.limits.marking_bytes / 2)
    }

    pub(super) fn call_next_waiting(&mut self, graph: usize) {
        if self.has_room_for(graph)
            && let Some((id, transition)) = self.crowds[graph].waiting.pop_front()
        {
            self.instances[&id].queue(transition, &mut self.agenda);
        }
    }

    pub(super) fn call_sub_net(
        &mut self,
        net: &Net,
        (id, index): (Id, usize),
        graph: usize,
        inputs: &[(Input, Gift)],
        binding: &Binding,
    ) -> Result<()> {
        let mut start = self.start_of(net, (id, index), graph, inputs, binding)?;
        start.add_defaults();
        start.batch.bytes += Firing::bytes_for(binding.tokens.len());
        self.check_room(net, graph, &start.batch)?;
        let firing = self.hold(net, id, index, &binding.tokens).expect("the search has just found these tokens");
        self.instantiate(net, graph, start, Some(firing));
        Ok(())
    }

    /// Evaluates a transition's `with` and `with_each`.
    pub(super) fn start_of<'a>(
        &mut self,
        net: &'a Net,
        (id, index): (Id, usize),
        graph: usize,
        inputs: &[(Input, Gift)],
        binding: &Binding,
    ) -> Result<Start<'a>> {
        let caller = &self.instances[&id];
        let transition = &net.graphs[caller.graph].transitions[index];
        self.evaluator.meter.renew();
        let mut giver = Giver {
            evaluator: &mut self.evaluator,
            frame: Frame::new(&caller.parameters, &binding.values),
            bytes_max: self.limits.marking_bytes,
            location: &transition.location,
        };
        let mut start = Start::new(&net.graphs[graph]);
        for (input, gift) in inputs {
            start
                .evaluate(*input, gift, &mut giver)
                .map_err(|problem| failure(problem, transition, &binding.values))?;
        }
        Ok(start)
    }

    pub(super) fn instantiate(&mut self, net: &Net, graph: usize, start: Start, caller: Option<Firing>) {
        let id = self.ledger.create(|| Record::of_instance(graph, &start.parameters, caller.as_ref()));
        self.add_instance(net, id, graph, start.parameters, caller);
        self.put_all(net, id, start.batch);
    }

    /// It has no tokens yet, and every transition is awake.
    pub(super) fn add_instance(
        &mut self,
        net: &Net,
        id: Id,
        graph: usize,
        parameters: Vec<Value>,
        caller: Option<Firing>,
    ) {
        let mut instance = Instance::new(id, graph, &net.graphs[graph], parameters, caller, self.agenda.tick());
        self.evaluator.meter.count(instance.bytes as usize / 64);
        self.ledger.bytes += instance.bytes;
        instance.parameters.iter().for_each(|value| self.ledger.hold(value, 0));
        // Bracketed as work, so that an instance with no transition ends.
        instance.begin_work();
        for (index, _) in net.graphs[graph].transitions.iter().enumerate().filter(|(_, it)| it.why_dropped.is_none()) {
            instance.wake(index, &mut self.agenda);
        }
        instance.end_work(&mut self.agenda);
        self.crowds[graph].live += 1;
        self.instances.insert(id, instance);
    }

    /// The caller gives, and the leftover tokens vanish.
    pub(super) fn end_instance(&mut self, net: &Net, id: Id) -> Result<()> {
        let instance = &self.instances[&id];
        let caller = instance.caller.as_ref().expect("the root never ends");
        let transition = caller.transition(net);
        let mut outcome = Outcome::of(caller.values(net));
        if let Work::Net { outputs, .. } = &transition.rule.work {
            for output in outputs {
                let tokens = instance.places[output.place()].iter().map(|(_, token)| &token.value);
                outcome.add(output.value(&net.graphs[instance.graph], tokens));
            }
        }
        self.give(net, (caller.instance, caller.transition), &outcome.values, &outcome.missing)?;

        let instance = self.instances.remove(&id).expect("it was found above");
        for place in &instance.places {
            self.evaluator.meter.count(8 + place.bytes as usize / 16);
            place.iter().for_each(|(id, token)| self.ledger.delete_token(id, token));
        }
        instance.parameters.iter().for_each(|value| self.ledger.release(value, 0));
        self.ledger.bytes -= instance.bytes;
        self.ledger.delete(id);
        instance.caller.into_iter().for_each(|caller| self.end_firing(net, caller, true));
        self.crowds[instance.graph].live -= 1;
        self.call_next_waiting(instance.graph);
        Ok(())
    }
}

impl Output {
    pub(super) fn place(self) -> usize {
        let (Self::OnlyToken(place) | Self::AllTokens(place)) = self;
        place
    }

    /// `tokens` are those that its place has ended with.
    pub(super) fn value<'a>(self, graph: &Graph, mut tokens: impl Iterator<Item = &'a Value>) -> Result<Value, String> {
        let Self::OnlyToken(place) = self else { return Ok(Value::list(tokens.cloned())) };
        let first = tokens.next();
        let count = usize::from(first.is_some()) + tokens.count();
        first.filter(|_| count == 1).cloned().ok_or_else(|| {
            let name = &graph.places[place].name;
            format!("{} ended with {count} tokens in `{name}`, not one: results.{name} lists them all", graph.name)
        })
    }
}
