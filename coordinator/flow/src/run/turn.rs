//! One transition's turn: it looks for tokens, and fires at most once.

use anyhow::Result;

use super::firing::failure;
use super::matcher::{Matcher, Search};
use super::trial::{Binding, Trial};
use super::{Id, Run, instance_in};
use crate::net::{Net, Transition};
use crate::rule::Work;
use crate::value::Value;

const STEPS_PER_TURN: usize = 8;

enum Outcome {
    /// It has fired, or its search has paused.
    GoesOn,
    Bound,
    Disabled,
    WaitsForRoom {
        graph: usize,
    },
}

impl Run {
    /// The transition must be awake, and off the agenda.
    pub(super) fn take_turn(&mut self, net: &Net, id: Id, index: usize) -> Result<()> {
        let transition = &net.graphs[self.instances[&id].graph].transitions[index];
        let mut binding = std::mem::take(&mut self.binding);
        let outcome = self.try_firing(net, id, (index, transition), &mut binding);
        binding.values.clear();
        binding.tokens.clear();
        self.binding = binding;

        let instance = instance_in(&mut self.instances, id);
        let standing = &mut instance.transitions[index];
        if !matches!(outcome, Ok(Outcome::Disabled | Outcome::WaitsForRoom { .. })) {
            standing.last_turn = self.agenda.tick();
        }
        match outcome {
            Ok(Outcome::GoesOn) => instance.queue(index, &mut self.agenda),
            Ok(Outcome::Bound) => {
                standing.is_bound = true;
                instance.sleep(index, &mut self.agenda);
            }
            Ok(Outcome::Disabled) => instance.sleep(index, &mut self.agenda),
            Ok(Outcome::WaitsForRoom { graph }) => self.crowds[graph].waiting.push_back((id, index)),
            Err(_) => {
                // The search may have passed the token at fault, which a fresh one meets again.
                standing.matchers = transition.rule.groups.iter().map(Matcher::new).collect();
                instance.queue(index, &mut self.agenda);
            }
        }
        if let Work::Net { graph, .. } = transition.rule.work {
            self.call_next_waiting(graph);
        }
        outcome.map(drop)
    }

    fn try_firing(
        &mut self,
        net: &Net,
        id: Id,
        (index, transition): (usize, &Transition),
        binding: &mut Binding,
    ) -> Result<Outcome> {
        let rule = &transition.rule;
        self.evaluator.meter.count(STEPS_PER_TURN + rule.variables.len());
        if let Work::Net { graph, .. } = rule.work
            && !self.has_room_for(graph)
        {
            return Ok(Outcome::WaitsForRoom { graph });
        }
        let search = self.search(id, (index, transition), binding);
        match search.map_err(|problem| failure(problem, transition, &binding.values))? {
            Search::Exhausted => return Ok(Outcome::Disabled),
            Search::Paused => return Ok(Outcome::GoesOn),
            Search::Found { error: Some(problem) } => return Err(failure(problem, transition, &binding.values)),
            Search::Found { error: None } => {}
        }
        if binding.tokens.iter().all(|(variable, _)| rule.variables[*variable].is_read) {
            let problem = "every weight is 0, so it would fire for ever: let it take a token from another place too";
            return Err(failure(format!("{}: {problem}", transition.location), transition, &binding.values));
        }
        match (transition.action(), &rule.work) {
            (Some(action), _) => self.bind(net, (id, index), action, binding).map(|()| Outcome::Bound),
            (None, Work::Net { graph, inputs, .. }) => {
                self.call_sub_net(net, (id, index), *graph, inputs, binding).map(|()| Outcome::GoesOn)
            }
            (None, _) => self.fire_at_once(net, (id, index), binding).map(|()| Outcome::GoesOn),
        }
    }

    fn search(
        &mut self,
        id: Id,
        (index, transition): (usize, &Transition),
        binding: &mut Binding,
    ) -> Result<Search, String> {
        let (instance, variables) = (instance_in(&mut self.instances, id), &transition.rule.variables);
        let (places, parameters) = (&instance.places, &instance.parameters);
        if variables.iter().any(|it| it.weight.is_none() && places[it.place].available(it.is_read) == 0) {
            return Ok(Search::Exhausted);
        }
        binding.values.resize(variables.len(), Value::Null);
        let mut first_error = None;
        for (group, matcher) in transition.rule.groups.iter().zip(&mut instance.transitions[index].matchers) {
            let mut trial = Trial { group, variables, places, parameters, binding, evaluator: &mut self.evaluator };
            match matcher.search(&mut trial)? {
                Search::Found { error } => first_error = first_error.or(error),
                unfound => return Ok(unfound),
            }
        }
        Ok(Search::Found { error: first_error })
    }

    fn fire_at_once(&mut self, net: &Net, (id, index): (Id, usize), binding: &Binding) -> Result<()> {
        // Giving comes first, so that a block that it passes on is never unnamed.
        self.give(net, (id, index), &binding.values, &[])?;
        let instance = instance_in(&mut self.instances, id);
        let graph = &net.graphs[instance.graph];
        for &(variable, token_id) in &binding.tokens {
            let variable = &graph.transitions[index].rule.variables[variable];
            if !variable.is_read
                && let Some(token) = instance.take(graph, variable.place, token_id, &mut self.agenda)
            {
                self.evaluator.meter.count(token.bytes as usize / 16);
                self.ledger.delete_token(token_id, &token);
            }
        }
        Ok(())
    }
}
