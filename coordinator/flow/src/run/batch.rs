//! Tokens that are evaluated and checked, but in no place yet. That is what makes a firing atomic.

use std::collections::{BTreeMap, BTreeSet};

use super::instance::Instance;
use super::marking::Token;
use crate::expression::{Evaluator, Expression, Frame};
use crate::handing::Call;
use crate::inputs::Input;
use crate::kind::typed;
use crate::net::Graph;
use crate::rule::Gift;
use crate::value::Value;

const STEPS_PER_TOKEN: u64 = 4;

#[derive(Default)]
pub struct Batch {
    /// Each with its place.
    pub tokens: Vec<(usize, Token)>,
    pub bytes: u64,
}

/// What gives are evaluated with.
pub struct Giver<'a> {
    pub evaluator: &'a mut Evaluator,
    pub frame: Frame<'a>,
    /// A batch stops growing beyond this, since it will be refused.
    pub bytes_max: u64,
    /// The transition's.
    pub location: &'a str,
}

impl Batch {
    pub fn evaluate(&mut self, graph: &Graph, place: usize, gift: &Gift, giver: &mut Giver) -> Result<(), String> {
        let add_all = |values: &mut dyn Iterator<Item = Value>, batch: &mut Self, giver: &mut Giver| {
            for value in values {
                if batch.bytes > giver.bytes_max {
                    break;
                }
                let bytes = batch.add(graph, place, value)?;
                giver.evaluator.meter.spend(STEPS_PER_TOKEN + bytes / 64)?;
            }
            Ok(())
        };
        let cannot_give = |problem: String| format!("cannot give this to `{}`: {problem}", graph.places[place].name);
        match gift {
            Gift::Plain(count) => add_all(&mut (0..*count).map(|_| Value::Null), self, giver)
                .map_err(|problem| format!("{}: {}", giver.location, cannot_give(problem))),
            Gift::One(expression) => add_all(&mut [giver.value(expression)?].into_iter(), self, giver)
                .map_err(|problem| expression.blame(&cannot_give(problem))),
            Gift::Each(expression) => match giver.value(expression)? {
                Value::List(items) => add_all(&mut items.iter().cloned(), self, giver)
                    .map_err(|problem| expression.blame(&cannot_give(problem))),
                other => Err(expression.blame(&format!("expected a list, but got {}", typed(&other)))),
            },
        }
    }

    fn add(&mut self, graph: &Graph, place: usize, value: Value) -> Result<u64, String> {
        let token = Token::new(value, &graph.places[place])?;
        let bytes = u64::from(token.bytes);
        self.bytes += bytes;
        self.tokens.push((place, token));
        Ok(bytes)
    }
}

impl Giver<'_> {
    fn value(&mut self, expression: &Expression) -> Result<Value, String> {
        self.evaluator.evaluate(expression, &self.frame)
    }
}

/// What an instance starts with.
pub struct Start<'a> {
    graph: &'a Graph,
    pub parameters: Vec<Value>,
    pub batch: Batch,
    /// The places whose default is replaced.
    given: BTreeSet<usize>,
}

impl<'a> Start<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let parameters = graph.parameters.iter().map(|parameter| parameter.default.clone()).collect();
        Self { graph, parameters, batch: Batch::default(), given: BTreeSet::new() }
    }

    /// Returns the value's size.
    pub fn set(&mut self, input: Input, value: Value) -> Result<u64, String> {
        match input {
            Input::Place(place) => {
                self.given.insert(place);
                self.batch.add(self.graph, place, value)
            }
            Input::Parameter(parameter) => {
                let (value, bytes) = self.graph.parameters[parameter].kind.admit(value)?;
                self.parameters[parameter] = value;
                Ok(bytes)
            }
        }
    }

    pub fn set_plain(&mut self, place: usize, count: i64) -> Result<(), String> {
        self.set_all(place, (0..count).map(|_| Value::Null))
    }

    pub fn set_all(&mut self, place: usize, values: impl IntoIterator<Item = Value>) -> Result<(), String> {
        self.given.insert(place);
        values.into_iter().try_for_each(|value| self.batch.add(self.graph, place, value).map(drop))
    }

    /// Before the defaults are added. `graph` is the number of its graph.
    pub fn into_call(self, graph: usize) -> Call {
        let mut places = BTreeMap::from_iter(self.given.iter().map(|place| (*place, Vec::new())));
        self.batch.tokens.into_iter().for_each(|(place, token)| places.entry(place).or_default().push(token.value));
        Call { graph, parameters: self.parameters, places: places.into_iter().collect() }
    }

    pub fn evaluate(&mut self, input: Input, gift: &Gift, giver: &mut Giver) -> Result<(), String> {
        match (input, gift) {
            (Input::Place(place), _) => {
                self.given.insert(place);
                self.batch.evaluate(self.graph, place, gift, giver)
            }
            (Input::Parameter(_), Gift::One(expression)) => {
                let bytes = self.set(input, giver.value(expression)?);
                bytes.and_then(|bytes| giver.evaluator.meter.spend(bytes / 64)).map_err(|it| expression.blame(&it))
            }
            (Input::Parameter(_), _) => unreachable!("compiling gives a parameter one expression"),
        }
    }

    pub fn has(&self, input: Input) -> bool {
        matches!(input, Input::Place(place) if self.given.contains(&place))
    }

    /// From here on, the batch's bytes include the instance's own.
    pub fn add_defaults(&mut self) {
        for (index, place) in self.graph.places.iter().enumerate().filter(|(index, _)| !self.given.contains(index)) {
            for value in &place.tokens {
                self.batch.add(self.graph, index, value.clone()).expect("compiling has checked the initial tokens");
            }
        }
        self.batch.bytes += Instance::bytes_of(self.graph, &self.parameters);
    }
}
