//! What a token holds.

mod json;
mod nesting;
mod show;
mod size;
mod written;

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use gleaner_document::shortened;
pub(crate) use size::{VALUE_BYTES, map_bytes};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// Also a plain token.
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
    List(#[serde(deserialize_with = "nesting::one_deeper")] Arc<[Value]>),
    Map(#[serde(deserialize_with = "nesting::one_deeper")] Arc<BTreeMap<String, Value>>),
    File(Arc<File>),
}

/// A file's bytes stay in blocks. A token only names them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct File {
    /// A relative path, with `/` between its parts.
    pub name: String,
    pub bytes: u64,
    pub is_executable: bool,
    /// Joined, they are its content.
    pub extents: Vec<Extent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    pub block: BlockName,
    pub section: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum BlockName {
    JobInput(u64),
    /// The first output of this task.
    Output(u64),
}

impl Value {
    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Map(Arc::new(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()))
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// A field of a map.
    pub fn get(&self, key: &str) -> Option<&Value> {
        if let Self::Map(entries) = self { entries.get(key) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_file(&self) -> Option<&Arc<File>> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// Visits the files at any depth.
    pub fn for_each_file(&self, visit: &mut impl FnMut(&Arc<File>)) {
        match self {
            Self::File(file) => visit(file),
            Self::List(items) => items.iter().for_each(|item| item.for_each_file(visit)),
            Self::Map(entries) => entries.values().for_each(|value| value.for_each_file(visit)),
            _ => {}
        }
    }

    pub fn replace_files(&mut self, replace: &mut impl FnMut(&File) -> File) {
        match self {
            Self::File(file) => *file = replace(file).into(),
            Self::List(items) => Arc::make_mut(items).iter_mut().for_each(|item| item.replace_files(replace)),
            Self::Map(entries) => Arc::make_mut(entries).values_mut().for_each(|value| value.replace_files(replace)),
            _ => {}
        }
    }
}

impl File {
    /// Whether `name` stays inside a folder, on every system.
    pub(crate) fn is_safe_name(name: &str) -> bool {
        let is_safe_part = |part: &str| !matches!(part, "" | "." | "..") && part.len() <= 255;
        let is_short = name.len() <= 1024 && name.matches('/').count() < 32;
        is_short && !name.contains(['\\', ':', '\0']) && name.split('/').all(is_safe_part)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

impl From<File> for Value {
    fn from(value: File) -> Self {
        Self::File(Arc::new(value))
    }
}
