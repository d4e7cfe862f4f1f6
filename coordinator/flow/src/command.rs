//! Fills in a program's command from a firing's variables.

mod mounts;

use gleaner_parameters::Part;
use std::collections::BTreeSet;

use self::mounts::Mounts;
pub use self::mounts::Reserved;
use crate::expression::{Evaluator, Expression, Frame};
use crate::kind::typed;
use crate::run::Launch;
use crate::value::Value;

/// What a word costs besides its text.
const WORD_BYTES: u64 = 48;

pub type Word = Vec<Part<Expression>>;

#[derive(Debug)]
pub struct Command {
    words: Vec<Word>,
    environment: Vec<(String, Word)>,
    stdin: Option<Expression>,
    /// The variables that its placeholders use.
    mentioned: BTreeSet<usize>,
    location: String,
}

impl Command {
    pub fn new(
        words: Vec<Word>,
        environment: Vec<(String, Word)>,
        stdin: Option<Expression>,
        location: String,
    ) -> Self {
        let parts = words.iter().chain(environment.iter().map(|(_, word)| word)).flatten();
        let placeholders = parts.filter_map(|part| if let Part::Placeholder(it) = part { Some(it) } else { None });
        let mentioned = placeholders.flat_map(Expression::variables).collect();
        Self { words, environment, stdin, mentioned, location }
    }

    pub fn launch(&self, frame: &Frame, reserved: &Reserved, evaluator: &mut Evaluator) -> Result<Launch, String> {
        let mut filling = Filling { command: self, frame, evaluator, mounts: Mounts::beside(reserved) };
        for file in self.mentioned.iter().filter_map(|variable| frame.variables[*variable].as_file()) {
            filling.allocate(file.memory_bytes())?;
            filling.mounts.path(file);
        }
        let mut arguments = Vec::new();
        for word in &self.words {
            filling.add_arguments(word, &mut arguments)?;
        }
        if arguments.first().is_none_or(String::is_empty) {
            return Err(format!("{}: the program's name is empty", self.location));
        }
        let environment = self.environment.iter().map(|(name, word)| Ok((name.clone(), filling.text(word)?)));
        let environment = environment.collect::<Result<_, String>>()?;
        let stdin = self.stdin.as_ref().map(|input| match filling.value(input)? {
            value @ (Value::File(_) | Value::Text(_)) => Ok(value),
            other => Err(input.blame(&format!("`input` is a file or a string, not {}", typed(&other)))),
        });
        Ok(Launch::Program { arguments, environment, stdin: stdin.transpose()?, mounts: filling.mounts.into_list() })
    }
}

struct Filling<'a> {
    command: &'a Command,
    frame: &'a Frame<'a>,
    evaluator: &'a mut Evaluator,
    mounts: Mounts<'a>,
}

impl Filling<'_> {
    fn add_arguments(&mut self, word: &Word, arguments: &mut Vec<String>) -> Result<(), String> {
        let [Part::Placeholder(expression)] = word.as_slice() else {
            return self.text(word).map(|text| arguments.push(text));
        };
        let value = self.value(expression)?;
        for item in value.as_list().unwrap_or(std::slice::from_ref(&value)) {
            // A bare name would be looked for on the PATH.
            let prefix = if arguments.is_empty() && item.as_file().is_some() { "./" } else { "" };
            arguments.push(prefix.to_owned() + &self.shown(item, expression)?);
        }
        Ok(())
    }

    fn text(&mut self, word: &Word) -> Result<String, String> {
        let texts = word.iter().map(|part| match part {
            Part::Text(text) => self.allocate(WORD_BYTES + text.len() as u64).map(|()| text.clone()),
            Part::Placeholder(expression) => self.value(expression).and_then(|value| self.shown(&value, expression)),
        });
        texts.collect()
    }

    /// It is measured, which bounds the work of showing it.
    fn value(&mut self, expression: &Expression) -> Result<Value, String> {
        let value = self.evaluator.evaluate(expression, self.frame)?;
        // As JSON, it is copied twice.
        self.allocate(2 * value.measure().map_err(|problem| expression.blame(&problem))?)?;
        Ok(value)
    }

    fn shown(&mut self, value: &Value, expression: &Expression) -> Result<String, String> {
        let text = match value {
            Value::Text(text) if text.contains('\0') => return Err(expression.blame("it holds a NUL character")),
            Value::Text(text) => text.to_string(),
            Value::File(file) => self.mounts.path(file),
            Value::List(_) | Value::Map(_) => {
                value.to_json(&mut |file| self.mounts.path(&file.clone().into()).into()).to_string()
            }
            _ => value.to_string(),
        };
        self.allocate(WORD_BYTES + text.len() as u64).map(|()| text)
    }

    fn allocate(&mut self, bytes: u64) -> Result<(), String> {
        self.evaluator.meter.allocate(bytes).map_err(|problem| format!("{}: {problem}", self.command.location))
    }
}
