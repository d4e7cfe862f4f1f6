//! Tests tokens against the guard and the weights of one group.

use std::hash::{BuildHasher, Hasher};

use super::Id;
use super::marking::{Marking, Token};
use crate::expression::{Evaluator, Expression, Frame, hash_value};
use crate::kind::typed;
use crate::rule::{Group, Variable};
use crate::value::Value;

#[derive(Default)]
pub struct Binding {
    /// For each variable.
    pub values: Vec<Value>,
    /// Each with its variable.
    pub tokens: Vec<(usize, Id)>,
}

pub struct Trial<'a> {
    pub group: &'a Group,
    pub variables: &'a [Variable],
    pub places: &'a [Marking],
    pub parameters: &'a [Value],
    pub binding: &'a mut Binding,
    pub evaluator: &'a mut Evaluator,
}

pub enum Verdict {
    Enabled,
    Refused,
    /// Worth another try when this wait reaches this level.
    Waits(Wait, u64),
    /// Worth another try when any list has other tokens.
    RefusedLists,
}

/// Something about the place of one of the group's lists.
#[derive(Clone, Copy)]
pub enum Wait {
    Count { list: usize },
    Version { list: usize },
}

impl Wait {
    pub fn all(group: &Group) -> impl Iterator<Item = Self> {
        (0..group.lists.len()).flat_map(|list| [Self::Count { list }, Self::Version { list }])
    }

    /// Its position in `all`.
    pub fn position(self) -> usize {
        match self {
            Self::Count { list } => 2 * list,
            Self::Version { list } => 2 * list + 1,
        }
    }
}

impl<'a> Trial<'a> {
    pub fn place_of(&self, single: usize) -> &'a Marking {
        &self.places[self.variables[self.group.singles[single].variable].place]
    }

    /// Gives the variable that token's value, if it can have it.
    pub fn assign(&mut self, single: usize, id: Id) -> bool {
        let variable = self.group.singles[single].variable;
        let token = self.place_of(single).get(id).filter(|token| token.is_available(self.variables[variable].is_read));
        token.inspect(|token| self.binding.values[variable] = token.value.clone()).is_some()
    }

    pub fn level(&self, wait: Wait) -> u64 {
        let (Wait::Count { list } | Wait::Version { list }) = wait;
        let variable = &self.variables[self.group.lists[list]];
        match wait {
            Wait::Count { .. } => self.places[variable.place].available(variable.is_read) as u64,
            Wait::Version { .. } => self.places[variable.place].version,
        }
    }

    pub fn all_hold(&mut self, conditions: &[Expression]) -> Result<bool, String> {
        self.evaluator.meter.renew();
        self.evaluator.all_hold(conditions, &Frame::new(self.parameters, &self.binding.values))
    }

    pub fn hash(&mut self, key: &[Expression]) -> Result<u64, String> {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        for part in key {
            let value = self.evaluator.evaluate(part, &Frame::new(self.parameters, &self.binding.values))?;
            hash_value(&value, &mut hasher, &mut self.evaluator.meter).map_err(|problem| part.blame(&problem))?;
        }
        Ok(hasher.finish())
    }

    /// The singles must have their values and tokens in the binding. This adds those of the lists.
    pub fn judge(&mut self) -> Result<Verdict, String> {
        let conditions = self.all_hold(&self.group.conditions);
        if conditions == Ok(false) {
            return Ok(Verdict::Refused);
        }
        for list in 0..self.group.lists.len() {
            if let Some(level) = self.gather(list)? {
                return Ok(Verdict::Waits(Wait::Count { list }, level));
            }
        }
        if !self.all_hold(&self.group.list_conditions)? {
            return Ok(Verdict::RefusedLists);
        }
        conditions.map(|_| Verdict::Enabled)
    }

    /// If there are too few tokens, returns how many the place needs.
    fn gather(&mut self, list: usize) -> Result<Option<u64>, String> {
        let index = self.group.lists[list];
        let variable = &self.variables[index];
        let place = &self.places[variable.place];
        let weight = variable.weight.as_ref().map_or(Ok(1), |weight| self.weight(weight))?;
        let is_available = |token: &Token| token.is_available(variable.is_read);
        let mut chosen: Vec<_> = self.binding.tokens.iter().map(|(_, id)| *id).collect();
        self.evaluator.meter.count(chosen.len());
        chosen.retain(|id| place.get(*id).is_some_and(is_available));
        chosen.sort_unstable();
        let needed = weight + chosen.len() as u64;
        if needed > place.available(variable.is_read) as u64 {
            return Ok(Some(needed));
        }
        let oldest = place.iter().inspect(|_| self.evaluator.meter.count(2));
        let oldest = oldest.filter(|(id, token)| is_available(token) && chosen.binary_search(id).is_err());
        self.binding.values[index] = Value::list(oldest.take(weight as usize).map(|(id, token)| {
            self.binding.tokens.push((index, id));
            token.value.clone()
        }));
        Ok(None)
    }

    fn weight(&mut self, weight: &Expression) -> Result<u64, String> {
        let value = self.evaluator.evaluate(weight, &Frame::new(self.parameters, &self.binding.values))?;
        let count = value.as_int().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| weight.blame(&format!("a weight is an int from 0 up, not {}", typed(&value))))
    }
}
