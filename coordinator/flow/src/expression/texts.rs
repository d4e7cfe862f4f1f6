//! Functions on strings.

use regex_lite::{Regex, RegexBuilder};
use std::cell::RefCell;
use std::collections::BTreeMap;

use super::arguments::Arguments;
use super::meter::Meter;
use crate::value::{VALUE_BYTES, Value, shortened};

/// What a string costs besides its characters.
const TEXT_BYTES: u64 = 32;
const PATTERNS_KEPT_MAX: usize = 32;
const PATTERN_BYTES_MAX: usize = 1024;
const PATTERN_STATES_MAX: usize = 2048;

/// Compiled regular expressions, by their text.
#[derive(Default)]
pub struct Patterns(RefCell<BTreeMap<String, Regex>>);

pub fn joined(texts: &[&str], separator: &str, meter: &mut Meter) -> Result<Value, String> {
    let bytes: u64 = texts.iter().map(|text| (text.len() + separator.len()) as u64).sum();
    // Once as a `String`, and once in its `Arc`.
    meter.allocate(TEXT_BYTES + 2 * bytes)?;
    Ok(texts.join(separator).as_str().into())
}

pub fn list<'a>(texts: impl Iterator<Item = &'a str>, meter: &mut Meter) -> Result<Value, String> {
    let items =
        texts.map(|text| meter.allocate(2 * VALUE_BYTES + TEXT_BYTES + text.len() as u64).map(|()| text.into()));
    items.collect::<Result<_, _>>().map(Value::List)
}

pub fn string(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    match &arguments.values[0] {
        text @ Value::Text(_) => Ok(text.clone()),
        value @ (Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {
            meter.spend(8)?;
            joined(&[&value.to_string()], "", meter)
        }
        value @ (Value::List(_) | Value::Map(_)) => {
            // Shared parts may make it far larger than the memory that it takes.
            meter.allocate(2 * value.measure()?)?;
            Ok(value.to_json(&mut |file| file.name.as_str().into()).to_string().as_str().into())
        }
        other => Err(arguments.mismatch(other)),
    }
}

/// An empty separator splits it into characters.
pub fn split(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let (text, separator) = searched(arguments, meter)?;
    list(text.split(separator).filter(|piece| !(separator.is_empty() && piece.is_empty())), meter)
}

pub fn join(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let items = arguments.list(0)?;
    meter.spend(items.len() as u64)?;
    let texts = items.iter().map(|item| arguments.read(item, Value::as_text)).collect::<Result<Vec<_>, _>>()?;
    joined(&texts, arguments.text(1)?, meter)
}

pub fn trim(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let text = arguments.text(0)?;
    meter.spend(text.len() as u64 / 8)?;
    joined(&[text.trim()], "", meter)
}

pub fn replace(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let (text, old) = searched(arguments, meter)?;
    let pieces = text.split(old).map(|piece| meter.allocate(2 * size_of::<&str>() as u64).map(|()| piece));
    joined(&pieces.collect::<Result<Vec<_>, _>>()?, arguments.text(2)?, meter)
}

pub fn contains(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    searched(arguments, meter).map(|(text, part)| text.contains(part).into())
}

pub fn starts_with(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    searched(arguments, meter).map(|(text, part)| text.starts_with(part).into())
}

pub fn ends_with(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    searched(arguments, meter).map(|(text, part)| text.ends_with(part).into())
}

fn searched<'a>(arguments: &Arguments<'a>, meter: &mut Meter) -> Result<(&'a str, &'a str), String> {
    let (text, part) = (arguments.text(0)?, arguments.text(1)?);
    meter.spend((text.len() + part.len()) as u64 / 8)?;
    Ok((text, part))
}

pub fn matches(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let (text, pattern) = (arguments.text(0)?, arguments.text(1)?);
    if pattern.len() > PATTERN_BYTES_MAX {
        return Err(format!("the pattern is longer than {PATTERN_BYTES_MAX} bytes"));
    }
    // Each character may visit each state, and only a counted repetition makes more states than the pattern has bytes.
    let counts = pattern.split(['{', ',']).skip(1).filter_map(|rest| rest.split('}').next()?.trim().parse().ok());
    let states = counts.fold(pattern.len() + 1, |states, count: usize| states.saturating_mul(count.max(1)));
    let states = states.min(PATTERN_STATES_MAX) as u64;
    meter.spend((text.len() as u64 + 1) * states)?;
    let mut patterns = arguments.patterns.0.borrow_mut();
    if !patterns.contains_key(pattern) {
        meter.spend(500 + 8 * states)?;
        let compiled = RegexBuilder::new(pattern).size_limit(32 * PATTERN_STATES_MAX).build();
        let compiled = compiled.map_err(|error| format!("`{}` is not a valid pattern: {error}", shortened(pattern)))?;
        if patterns.len() == PATTERNS_KEPT_MAX {
            patterns.clear();
        }
        patterns.insert(pattern.to_owned(), compiled);
    }
    Ok(patterns[pattern].is_match(text).into())
}
