//! Evaluates an expression.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::arguments::Arguments;
use super::functions::{ARGUMENTS_MAX, Function};
use super::meter::Meter;
use super::operators::{Operator, entry};
use super::texts::Patterns;
use super::{Expression, Loop, Node, Operation, lists, types};
use crate::kind::{Kind, typed};
use crate::value::{VALUE_BYTES, Value, map_bytes, shortened};

/// What it costs to word an error that `&&` or `||` may then ignore.
const ERROR_STEPS: u64 = 200;

#[derive(Default)]
pub struct Frame<'a> {
    pub parameters: &'a [Value],
    pub variables: &'a [Value],
    /// Variables that hold `null` for want of a value, and why. Only using one is an error.
    pub missing: &'a [(usize, String)],
}

impl<'a> Frame<'a> {
    pub fn new(parameters: &'a [Value], variables: &'a [Value]) -> Self {
        Self { parameters, variables, missing: &[] }
    }
}

pub struct Evaluator {
    pub meter: Meter,
    locals: Vec<Value>,
    patterns: Patterns,
}

impl Evaluator {
    pub fn new(meter: Meter) -> Self {
        Self { meter, locals: Vec::new(), patterns: Patterns::default() }
    }

    pub fn evaluate(&mut self, expression: &Expression, frame: &Frame) -> Result<Value, String> {
        self.value(&expression.node, frame).map_err(|problem| expression.blame(&problem))
    }

    /// Joins them with `&&`, in which a false one outweighs an error.
    pub fn all_hold(&mut self, conditions: &[Expression], frame: &Frame) -> Result<bool, String> {
        let mut outcome = Ok(true);
        for condition in conditions {
            match self.truth(&condition.node, frame) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(problem) => {
                    self.meter.count(ERROR_STEPS as usize);
                    outcome = outcome.and_then(|_| Err(condition.blame(&problem)));
                }
            }
        }
        outcome
    }

    fn value(&mut self, node: &Node, frame: &Frame) -> Result<Value, String> {
        self.meter.spend(1)?;
        match node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Parameter(index) => Ok(frame.parameters[*index].clone()),
            Node::Local(index) => Ok(self.locals[*index].clone()),
            Node::Variable(index) => match frame.missing.binary_search_by_key(index, |(variable, _)| *variable) {
                Ok(position) => Err(frame.missing[position].1.clone()),
                Err(_) => Ok(frame.variables[*index].clone()),
            },
            Node::Apply(operation, operands) => self.apply(operation, operands, frame),
        }
    }

    fn truth(&mut self, node: &Node, frame: &Frame) -> Result<bool, String> {
        match self.value(node, frame)? {
            Value::Bool(truth) => Ok(truth),
            other => Err(format!("a condition must be bool, not {}", typed(&other))),
        }
    }

    /// `types::result` has checked the number of operands.
    fn apply(&mut self, operation: &Operation, operands: &[Node], frame: &Frame) -> Result<Value, String> {
        match operation {
            Operation::Field(name) => field(&self.value(&operands[0], frame)?, name, &mut self.meter),
            Operation::Has(name) => match self.value(&operands[0], frame)? {
                Value::Map(entries) => Ok(entries.contains_key(name).into()),
                other => Err(format!("has() needs a field of a map, not of {}", typed(&other))),
            },
            Operation::List => {
                self.meter.allocate(VALUE_BYTES * (operands.len() as u64 + 1))?;
                operands.iter().map(|item| self.value(item, frame)).collect::<Result<_, _>>().map(Value::List)
            }
            Operation::Map => self.map(operands, frame),
            Operation::And => self.seek(false, operands, |this, operand| this.truth(operand, frame)),
            Operation::Or => self.seek(true, operands, |this, operand| this.truth(operand, frame)),
            Operation::Not => Ok((!self.truth(&operands[0], frame)?).into()),
            Operation::Negate => match self.value(&operands[0], frame)? {
                Value::Float(number) => Ok(Value::Float(-number)),
                other => Operator::Subtract.apply(&Value::Int(0), &other, &mut self.meter),
            },
            Operation::Conditional => {
                let chosen = if self.truth(&operands[0], frame)? { 1 } else { 2 };
                self.value(&operands[chosen], frame)
            }
            Operation::Binary(operator) => {
                let (left, right) = (self.value(&operands[0], frame)?, self.value(&operands[1], frame)?);
                operator.apply(&left, &right, &mut self.meter)
            }
            Operation::Call(function) => self.call(function, operands, frame),
            Operation::Loop(kind) => self.visit(*kind, operands, frame),
        }
    }

    /// Yields `decisive` as soon as a test does, even after errors, as CEL requires.
    fn seek<T>(
        &mut self,
        decisive: bool,
        items: &[T],
        mut test: impl FnMut(&mut Self, &T) -> Result<bool, String>,
    ) -> Result<Value, String> {
        let mut outcome = Ok(Value::Bool(!decisive));
        for item in items {
            match test(self, item) {
                Ok(truth) if truth == decisive => return Ok(decisive.into()),
                Ok(_) => {}
                Err(problem) => {
                    self.meter.spend(ERROR_STEPS)?;
                    outcome = outcome.and(Err(problem));
                }
            }
        }
        outcome
    }

    fn map(&mut self, operands: &[Node], frame: &Frame) -> Result<Value, String> {
        self.meter.allocate(map_bytes(operands.len() / 2))?;
        let mut entries = BTreeMap::new();
        for pair in operands.chunks_exact(2) {
            let key = self.value(&pair[0], frame)?;
            let key = key.as_text().ok_or_else(|| format!("a map's keys are strings, not {}", typed(&key)))?;
            self.meter.allocate(key.len() as u64)?;
            if entries.insert(key.to_owned(), self.value(&pair[1], frame)?).is_some() {
                return Err(format!("the key `{}` is repeated", shortened(key)));
            }
        }
        Ok(Value::Map(Arc::new(entries)))
    }

    fn call(&mut self, function: &'static Function, operands: &[Node], frame: &Frame) -> Result<Value, String> {
        let mut values = [const { Value::Null }; ARGUMENTS_MAX];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = self.value(operand, frame)?;
        }
        let arguments = Arguments { function, values: &values[..operands.len()], patterns: &self.patterns };
        (function.body)(&arguments, &mut self.meter)
    }

    fn visit(&mut self, kind: Loop, operands: &[Node], frame: &Frame) -> Result<Value, String> {
        let collection = match self.value(&operands[0], frame)? {
            Value::Map(entries) => lists::keys_of(&entries, &mut self.meter)?,
            other => other,
        };
        let items = collection.as_list();
        let items = items.ok_or_else(|| format!("a macro needs a list or a map, not {}", typed(&collection)))?;
        let local = self.locals.len();
        self.locals.push(Value::Null);
        let test = |this: &mut Self, item: &Value| {
            this.locals[local] = item.clone();
            this.truth(&operands[1], frame)
        };
        let result = match kind {
            Loop::All => self.seek(false, items, test),
            Loop::Exists => self.seek(true, items, test),
            Loop::ExistsOne => {
                let count = items.iter().map(|item| test(self, item).map(usize::from)).sum::<Result<usize, _>>();
                count.map(|count| (count == 1).into())
            }
            Loop::Collect => {
                let kept = items.iter().map(|item| match test(self, item)? {
                    // Once in a growing vector, and once in the list.
                    true => self.meter.allocate(2 * VALUE_BYTES).and(self.value(&operands[2], frame)).map(Some),
                    false => Ok(None),
                });
                kept.filter_map(Result::transpose).collect::<Result<_, _>>().map(Value::List)
            }
        };
        self.locals.pop();
        result
    }
}

pub fn field(owner: &Value, name: &str, meter: &mut Meter) -> Result<Value, String> {
    match (owner, name) {
        (Value::Map(entries), _) => entry(entries, name, meter).cloned(),
        (Value::File(file), "name") => meter.allocate(file.name.len() as u64).map(|()| file.name.as_str().into()),
        (Value::File(file), "bytes") => Ok(Value::Int(file.bytes.try_into().unwrap_or(i64::MAX))),
        _ => Err(types::field(&Kind::of(owner), &shortened(name)).err().unwrap_or_default()),
    }
}
