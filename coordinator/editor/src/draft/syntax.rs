//! Where each key and value is written. toml_edit's own tree keeps only the first mention of a dotted key, and prints
//! such keys regrouped, so this one is made from the events of its parser.

use std::ops::Range;
use toml_parser::Source;
use toml_parser::parser::{Event, EventKind, parse_document};

/// A header with the pairs below it, a pair, or an item of an array.
pub struct Entry {
    pub keys: Vec<Key>,
    pub start: usize,
    /// For a section, its header.
    pub value: Range<usize>,
    pub shape: Shape,
    pub children: Vec<Entry>,
    /// The one that follows it.
    pub comma: Option<usize>,
}

pub struct Key {
    pub name: String,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Section,
    Scalar,
    Array,
    Inline,
}

/// An entry that writes a path, or something below it.
#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub parent: &'a Entry,
    pub entry: &'a Entry,
    /// How many of the entry's keys belong to the path.
    pub depth: usize,
}

impl Entry {
    /// The text is valid TOML.
    pub fn root(text: &str) -> Self {
        let (source, mut events) = (Source::new(text), Vec::<Event>::new());
        parse_document(&source.lex().into_vec(), &mut events, &mut ());
        let (children, _) = entries(&mut events.iter(), source);
        Self { keys: Vec::new(), start: 0, value: 0..0, shape: Shape::Section, children, comma: None }
    }

    pub fn end(&self) -> usize {
        self.children.last().map_or(0, Self::end).max(self.value.end)
    }

    pub fn mentions(&self, path: &[&str]) -> Vec<Mention<'_>> {
        let mut mentions = Vec::new();
        for entry in self.children.iter().filter(|entry| !entry.keys.is_empty()) {
            if entry.keys.iter().zip(path).all(|(key, name)| key.name == *name) {
                match path.get(entry.keys.len()..).filter(|rest| !rest.is_empty()) {
                    Some(rest) => mentions.extend(entry.mentions(rest)),
                    None => mentions.push(Mention { parent: self, entry, depth: path.len() }),
                }
            }
        }
        mentions
    }

    /// The keys that lead to the innermost entry at this offset.
    pub fn path_at(&self, offset: usize) -> Vec<&str> {
        let inner = self.children.iter().find(|child| (child.start..child.end()).contains(&offset));
        self.keys
            .iter()
            .map(|key| key.name.as_str())
            .chain(inner.into_iter().flat_map(|it| it.path_at(offset)))
            .collect()
    }

    /// Visits each mention of a path of two keys, with its offset.
    pub fn visit_second_keys<'a>(&'a self, first: Option<&'a str>, visit: &mut impl FnMut([&'a str; 2], usize)) {
        for entry in &self.children {
            let mut names = first.into_iter().chain(entry.keys.iter().map(|key| key.name.as_str()));
            match (names.next(), names.next()) {
                (Some(first), Some(second)) => visit([first, second], entry.start),
                (first, _) => entry.visit_second_keys(first, visit),
            }
        }
    }
}

impl Mention<'_> {
    /// Whether the path ends where the entry's keys do.
    pub fn is_whole(&self) -> bool {
        self.depth == self.entry.keys.len()
    }
}

/// Reads up to a closing bracket, and returns where that ends.
fn entries<'a>(events: &mut impl Iterator<Item = &'a Event>, source: Source) -> (Vec<Entry>, usize) {
    let (mut list, mut keys, mut header_start) = (Vec::<Entry>::new(), Vec::<Key>::new(), None);
    while let Some(event) = events.next() {
        let span = event.span().start()..event.span().end();
        let (shape, (children, end)) = match event.kind() {
            EventKind::Scalar => (Shape::Scalar, (Vec::new(), span.end)),
            EventKind::ArrayOpen => (Shape::Array, entries(events, source)),
            EventKind::InlineTableOpen => (Shape::Inline, entries(events, source)),
            EventKind::StdTableClose | EventKind::ArrayTableClose => (Shape::Section, (Vec::new(), span.end)),
            EventKind::ArrayClose | EventKind::InlineTableClose => return (list, span.end),
            other => {
                match other {
                    EventKind::SimpleKey => keys.push(Key { name: key_name(event, source), span }),
                    EventKind::StdTableOpen | EventKind::ArrayTableOpen => header_start = Some(span.start),
                    EventKind::ValueSep => list.last_mut().into_iter().for_each(|last| last.comma = Some(span.start)),
                    _ => {}
                }
                continue;
            }
        };
        let value = header_start.take().unwrap_or(span.start)..end;
        let start = keys.first().map_or(value.start, |key| key.span.start.min(value.start));
        let entry = Entry { keys: std::mem::take(&mut keys), start, value, shape, children, comma: None };
        match list.last_mut() {
            Some(section) if section.shape == Shape::Section && shape != Shape::Section => section.children.push(entry),
            _ => list.push(entry),
        }
    }
    (list, source.input().len())
}

fn key_name(event: &Event, source: Source) -> String {
    let mut name = std::borrow::Cow::Borrowed("");
    source.get(event).inspect(|raw| raw.decode_key(&mut name, &mut ()));
    name.into_owned()
}
