//! What a task hands back, as the variables that its gives see.

use anyhow::{Result, bail};
use std::sync::Arc;

use crate::expression::Meter;
use crate::kind::Kind;
use crate::net::{Net, Transition};
use crate::rule::{Gift, Rule, Work};
use crate::value::{File, Value, map_bytes, shortened};

/// Memory for one line or one JSON value, besides its text.
const ITEM_BYTES: u64 = 80;

#[derive(Clone, Debug)]
pub enum Results {
    /// `text` is standard output, if the action reads text.
    Program {
        stdout: File,
        text: Option<Vec<u8>>,
        files: Vec<File>,
        status: i32,
    },
    Step(Value),
    /// The tokens of each of its output places.
    SubNet(Vec<Vec<Value>>),
}

type Reader = fn(&str, &mut Meter) -> Result<Value, String>;

/// They follow `stdout`, `files` and `status`.
const READERS: [Reader; 3] = [trimmed, lines, json];
const FIRST_READER: usize = 3;

pub fn program_results() -> [(&'static str, Kind); 6] {
    [
        ("stdout", Kind::File),
        ("files", Kind::Map),
        ("status", Kind::Int),
        ("text", Kind::Text),
        ("lines", Kind::list_of(Kind::Text)),
        ("json", Kind::Any),
    ]
}

pub fn reads_text(rule: &Rule) -> bool {
    (0..READERS.len()).any(|reader| uses_reader(rule, reader))
}

pub fn reads_stdout(rule: &Rule) -> bool {
    uses_result(rule, 0)
}

fn uses_reader(rule: &Rule, reader: usize) -> bool {
    uses_result(rule, FIRST_READER + reader)
}

fn uses_result(rule: &Rule, result: usize) -> bool {
    rule.gives.iter().any(|(_, gift)| match gift {
        Gift::One(it) | Gift::Each(it) => it.variables().contains(&(rule.variables.len() + result)),
        Gift::Plain(_) => false,
    })
}

/// A firing's variables, followed by the results of its work.
pub struct Outcome {
    pub values: Vec<Value>,
    pub missing: Vec<(usize, String)>,
}

impl Outcome {
    pub fn of(values: Vec<Value>) -> Self {
        Self { values, missing: Vec::new() }
    }

    /// An error counts only if a give gets as far as using that result.
    pub fn add(&mut self, result: Result<Value, String>) {
        let value = result.unwrap_or_else(|problem| {
            self.missing.push((self.values.len(), problem));
            Value::Null
        });
        self.values.push(value);
    }

    pub fn add_results(
        &mut self,
        results: Results,
        net: &Net,
        transition: &Transition,
        meter: &mut Meter,
    ) -> Result<()> {
        let rule = &transition.rule;
        let (stdout, text, files, status) = match (results, &rule.work) {
            (Results::Program { stdout, text, files, status }, Work::Program { .. }) => (stdout, text, files, status),
            (Results::Step(value), Work::Step { .. }) => {
                self.values.push(value);
                return Ok(());
            }
            (Results::SubNet(returned), Work::Net { graph, outputs, .. }) => {
                return self.add_returned(&net.graphs[*graph], outputs, returned);
            }
            _ => bail!("`{}` got the wrong kind of result", transition.name),
        };
        let files = Value::Map(Arc::new(files.into_iter().map(|file| (file.name.clone(), file.into())).collect()));
        self.values.extend([stdout.into(), files, Value::Int(status.into())]);
        for (index, read) in READERS.iter().enumerate() {
            meter.renew();
            self.add(if uses_reader(rule, index) {
                decoded(&text).and_then(|it| read(it, meter))
            } else {
                Ok(Value::Null)
            });
        }
        Ok(())
    }
}

fn decoded(text: &Option<Vec<u8>>) -> Result<&str, String> {
    let advice = "give `stdout`, which is a file";
    let text = str::from_utf8(text.as_deref().unwrap_or_default())
        .map_err(|_| format!("the program's output is not UTF-8: {advice}"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

fn trimmed(text: &str, _: &mut Meter) -> Result<Value, String> {
    Ok(text.trim().into())
}

fn lines(text: &str, meter: &mut Meter) -> Result<Value, String> {
    meter.allocate(ITEM_BYTES * text.lines().count() as u64)?;
    Ok(Value::list(text.lines()))
}

fn json(text: &str, meter: &mut Meter) -> Result<Value, String> {
    let count = |marks: &[char]| text.matches(marks).count() as u64;
    // It is built twice, by serde_json and as a value.
    meter.allocate(2 * (ITEM_BYTES * count(&[',', '[']) + map_bytes(1) * count(&['{'])))?;
    serde_json::from_str(text).map(|json| Value::from_json(&json)).map_err(|error| {
        format!("the program's output is not JSON ({error}): it printed {}", shortened(format_args!("{text:?}")))
    })
}
