//! TOML whose every key and value can say where it was written.

mod nesting;
mod pasted;
mod suggest;

pub use nesting::check_nesting;
pub use suggest::{listed, shortened, unknown};

use anyhow::{Error, Result};
use gleaner_core::bad_input;
use pasted::pasting_advice;
use std::fmt::Display;
use toml::de::{DeTable, DeValue};

/// Every expression keeps its location, so only the end of a longer path is shown.
const PATH_BYTES_MAX: usize = 240;

pub struct Document<'a> {
    path: &'a str,
    text: &'a str,
    line_starts: Vec<usize>,
    root: DeValue<'a>,
}

/// A value, and the key that it or its array stands under.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    document: &'a Document<'a>,
    pub key: &'a str,
    key_offset: usize,
    pub value: &'a DeValue<'a>,
    offset: usize,
}

impl<'a> Document<'a> {
    pub fn parse(path: &'a str, text: &'a str) -> Result<Self> {
        let path = &path[path.ceil_char_boundary(path.len().saturating_sub(PATH_BYTES_MAX))..];
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let document = Self { path, text, line_starts, root: DeValue::Boolean(false) };
        let fault = |error: toml::de::Error| (error.span().map_or(0, |span| span.start), error.message().to_owned());
        match check_nesting(text).and_then(|()| DeTable::parse(text).map_err(fault)) {
            Ok(table) => Ok(Self { root: DeValue::Table(table.into_inner()), ..document }),
            Err((offset, fault)) => {
                let advice = pasting_advice(text, offset);
                Err(bad_input!("{}: this is not valid TOML: {fault}{advice}", document.location(offset)))
            }
        }
    }

    pub fn root(&self) -> Item<'_> {
        Item { document: self, key: "", key_offset: 0, value: &self.root, offset: 0 }
    }

    fn location(&self, offset: usize) -> String {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|start| *start <= offset);
        let column = self.text[self.line_starts[line - 1]..offset].chars().count() + 1;
        format!("{}:{line}:{column}", self.path)
    }
}

impl<'a> Item<'a> {
    pub fn location(&self) -> String {
        self.document.location(self.offset)
    }

    pub fn key_location(&self) -> String {
        self.document.location(self.key_offset)
    }

    pub fn error(&self, problem: impl Display) -> Error {
        bad_input!("{}: {problem}", self.location())
    }

    pub fn key_error(&self, problem: impl Display) -> Error {
        bad_input!("{}: {problem}", self.key_location())
    }

    /// Points into a string, unless escapes have moved its characters.
    pub fn error_within(&self, offset: usize, problem: impl Display) -> Error {
        let (text, written) = (self.value.as_str().unwrap_or_default(), &self.document.text.as_bytes()[self.offset..]);
        // After one quote, three, or three and a newline.
        let start =
            [1, 3, 4].into_iter().find(|&it| written.get(it..).is_some_and(|it| it.starts_with(text.as_bytes())));
        bad_input!("{}: {problem}", self.document.location(self.offset + start.map_or(0, |start| start + offset)))
    }

    pub fn expected(&self, what: &str) -> Error {
        self.error(format!("`{}` must be {what}, not this {}", self.key, self.value.type_str()))
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.as_table()?.get_key_value(key).map(|(key, value)| self.child(key, value))
    }

    /// In the file's order.
    pub fn entries(&self) -> Result<Vec<Self>> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table"))?;
        let mut entries: Vec<_> = table.iter().map(|(key, value)| self.child(key, value)).collect();
        entries.sort_by_key(|entry| entry.key_offset);
        Ok(entries)
    }

    /// Empty if there is no such table.
    pub fn entries_of(&self, key: &str) -> Result<Vec<Self>> {
        self.get(key).map_or(Ok(Vec::new()), |table| table.entries())
    }

    fn child(&self, key: &'a toml::Spanned<toml::de::DeString>, value: &'a toml::Spanned<DeValue<'a>>) -> Self {
        let (key_offset, offset) = (key.span().start, value.span().start);
        Self { document: self.document, key: key.get_ref(), key_offset, value: value.get_ref(), offset }
    }

    pub fn allow_keys(&self, keys: &[&str]) -> Result<()> {
        let stray = self.entries()?.into_iter().find(|entry| !keys.contains(&entry.key));
        stray.map_or(Ok(()), |entry| Err(entry.key_error(unknown("key", entry.key, keys.iter().copied()))))
    }

    /// The items of an array. Anything else is its own only item.
    pub fn items(&self) -> Vec<Self> {
        let Some(array) = self.value.as_array() else { return vec![*self] };
        array.iter().map(|item| Self { value: item.get_ref(), offset: item.span().start, ..*self }).collect()
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |item| item.value.as_bool().ok_or_else(|| item.expected("true or false")))
    }

    pub fn integer(&self, least: i64, greatest: i64) -> Result<i64> {
        let integer = self.value.as_integer().ok_or_else(|| self.expected("an integer"))?;
        let number = i64::from_str_radix(integer.as_str(), integer.radix()).ok();
        let number = number.filter(|number| (least..=greatest).contains(number));
        number.ok_or_else(|| self.error(format!("`{}` must be from {least} to {greatest}", self.key)))
    }

    /// A string, a whole number or a truth value, as text.
    pub fn scalar(&self) -> Option<String> {
        let number = self.integer(i64::MIN, i64::MAX).ok().map(|number| number.to_string());
        number.or(self.value.as_str().map(String::from)).or(self.value.as_bool().map(|truth| truth.to_string()))
    }
}
