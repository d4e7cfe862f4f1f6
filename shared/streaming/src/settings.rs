//! A job's settings, read as Hadoop reads them.

use crate::names::{RENAMED, short_class};
use anyhow::Result;
use gleaner_core::bad_input;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::str::FromStr;

/// Each is kept under its new name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, String>);

pub fn new_name(name: &str) -> &str {
    RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new)
}

impl Settings {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(new_name(name).to_owned(), value.to_string());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Hadoop drops an empty value on its way to the tasks.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn separator(&self, name: &str) -> &[u8] {
        self.get(name).unwrap_or("\t").as_bytes()
    }

    /// Anything but `true` and `false` counts as unset.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)?.trim().to_ascii_lowercase().parse().ok()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            value.trim().parse().map_err(|_| bad_input!("{name}={value} is not a whole number, or is out of range"))
        };
        self.get(name).map(parse).transpose()
    }

    /// What goes with the class that the setting names. The first is the default.
    pub fn class<T: Copy>(&self, name: &str, known: &[(&str, T)]) -> Result<T> {
        let class = self.get(name).unwrap_or(known[0].0);
        known.iter().find(|(known, _)| *known == short_class(class)).map(|(_, meaning)| *meaning).ok_or_else(|| {
            let known: Vec<&str> = known.iter().map(|(known, _)| *known).collect();
            bad_input!("{name}={class} is not supported; the classes that are: {}", known.join(", "))
        })
    }
}
