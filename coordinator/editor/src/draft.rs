//! TOML that is changed by replacing only the bytes that must change. toml_edit reads it, and spells what is new.

mod insert;
mod lines;
mod remove;
mod syntax;

pub use syntax::{Entry, Shape};

use anyhow::Result;
use gleaner_core::bad_input;
use std::ops::Range;
use std::time::{Duration, Instant};
use toml_edit::{DocumentMut, Item, Key, TomlError, Value};

const PATIENCE: Duration = Duration::from_secs(5);

/// Bytes of the text, and what takes their place.
pub type Splice = (Range<usize>, String);

pub struct Draft {
    pub text: String,
    pub syntax: Entry,
    document: DocumentMut,
    deadline: Instant,
}

impl Draft {
    /// The error has the fault's offset.
    pub fn parse(text: String) -> Result<Self, (usize, String)> {
        let fault = |error: TomlError| (error.span().map_or(0, |span| span.start), error.message().to_owned());
        gleaner_document::check_nesting(&text)?;
        let document = text.parse().map_err(fault)?;
        Ok(Self { syntax: Entry::root(&text), text, document, deadline: Instant::now() + PATIENCE })
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// Empty if there is no such table.
    pub fn members(&self, path: &[&str]) -> impl Iterator<Item = (&str, &Item)> + use<'_> {
        self.get(path).and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter())
    }

    /// The pair that gives the path its whole value.
    pub fn pair(&self, path: &[&str]) -> Option<&Entry> {
        let mut mentions = self.syntax.mentions(path).into_iter();
        mentions.find(|it| it.is_whole() && it.entry.shape != Shape::Section).map(|it| it.entry)
    }

    /// The splices do not overlap.
    pub fn splice(&mut self, mut splices: Vec<Splice>) -> Result<()> {
        self.allow_time()?;
        if splices.is_empty() {
            return Ok(());
        }
        let mut text = self.text.clone();
        splices.sort_by_key(|(range, _)| (range.start, range.end));
        splices.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));
        let changed = Self::parse(text).map_err(|(_, fault)| bad_input!("that would not be TOML: {fault}"))?;
        *self = Self { deadline: self.deadline, ..changed };
        Ok(())
    }

    pub fn allow_time(&self) -> Result<()> {
        if Instant::now() > self.deadline {
            return Err(bad_input!("the edit would take more than {PATIENCE:?} in a net this large: change the text"));
        }
        Ok(())
    }

    /// `value` is TOML.
    pub fn set(&mut self, path: &[&str], value: &str) -> Result<()> {
        if let Some(pair) = self.pair(path) {
            return self.splice(vec![(pair.value.clone(), value.into())]);
        }
        self.remove(path)?;
        self.insert(path, value)
    }

    pub fn set_string(&mut self, path: &[&str], new: &str) -> Result<()> {
        match self.pair(path) {
            Some(pair) => self.splice(vec![self.respelled(pair, new)]),
            None => self.set(path, &quoted(new)),
        }
    }

    pub fn string(&self, entry: &Entry) -> Option<String> {
        parse_string(&self.text[entry.value.clone()])
    }

    /// Gives the entry a new string, in the same quotes if they can hold it.
    pub fn respelled(&self, entry: &Entry, new: &str) -> Splice {
        let written = &self.text[entry.value.clone()];
        let quotes = ["\"\"\"\n", "'''\n", "\"\"\"", "'''", "\"", "'"].into_iter().find(|it| written.starts_with(it));
        let escaped = new.replace('\\', "\\\\").replace('"', "\\\"");
        let spellings = [new].into_iter().chain(written.contains('\\').then_some(&*escaped));
        let mut alike = spellings.filter_map(|inner| quotes.map(|it| format!("{it}{inner}{}", it.trim_end())));
        let alike = alike.find(|alike| parse_string(alike).is_some_and(|read| read == new));
        (entry.value.clone(), alike.unwrap_or_else(|| quoted(new)))
    }

    pub fn rename_key(&mut self, path: &[&str], new: &str) -> Result<()> {
        let spans = self.syntax.mentions(path).into_iter().map(|it| it.entry.keys[it.depth - 1].span.clone());
        self.splice(spans.map(|span| (span, dotted(&[new]))).collect())
    }
}

pub fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

pub fn dotted(path: &[&str]) -> String {
    path.iter().map(|name| Key::new(*name).to_string()).collect::<Vec<_>>().join(".")
}

/// As it is written, without the spaces and comments around it.
pub fn spelling(value: &Value) -> String {
    value.clone().decorated("", "").to_string()
}

fn parse_string(written: &str) -> Option<String> {
    written.parse::<Value>().ok()?.as_str().map(str::to_owned)
}
