//! Finds the JSON object that a task printed.

use std::{fmt, iter};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::cell::{spell, spell_text};
use crate::dialect::Dialect;

/// The keys and the values' JSON of the whole output if that is an object, or else of its last line that is one.
pub fn find(stdout: &[u8]) -> Option<Vec<(String, String)>> {
    let text = String::from_utf8_lossy(stdout);
    let text = text.trim_start_matches('\u{feff}');
    iter::once(text).chain(text.rsplit(['\n', '\r'])).find_map(parse)
}

fn parse(text: &str) -> Option<Vec<(String, String)>> {
    let text = text.trim();
    if !(text.starts_with('{') && text.ends_with('}')) {
        return None;
    }
    let parsed = serde_json::from_str(text).or_else(|_| serde_json::from_str(&outside_strings(text, quote_non_finite)));
    parsed.ok().map(|Answer(members)| members)
}

/// Python prints these words, which JSON lacks.
fn quote_non_finite(code: &str) -> String {
    code.replace("NaN", "\"NaN\"").replace("Infinity", "\"Infinity\"").replace("-\"Infinity", "\"-Infinity")
}

/// Works on the value's own text, so that numbers keep their digits.
pub fn cell(json: &str, dialect: Dialect) -> String {
    match serde_json::from_str::<Option<String>>(json) {
        Ok(text) => spell_text(&text.unwrap_or_default(), dialect),
        Err(_) => spell(&outside_strings(json, |code| code.split_whitespace().collect()), dialect),
    }
}

fn outside_strings(json: &str, change: impl Fn(&str) -> String) -> String {
    let mut changed = String::new();
    let mut rest = json;
    while let Some(open) = rest.find('"') {
        let mut is_escaped = false;
        let close = rest[open + 1..].find(|c| {
            let closes = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        });
        let end = close.map_or(rest.len(), |length| open + length + 2);
        changed += &change(&rest[..open]);
        changed += &rest[open..end];
        rest = &rest[end..];
    }
    changed + &change(rest)
}

/// An object's members in the order printed, which `serde_json`'s own map does not keep.
struct Answer(Vec<(String, String)>);

impl<'de> Deserialize<'de> for Answer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Answer {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry::<String, &RawValue>()? {
            self.0.push((key, value.get().to_owned()));
        }
        Ok(self)
    }
}
