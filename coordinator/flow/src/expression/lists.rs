//! Functions on lists, maps and files.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::arguments::Arguments;
use super::compare::{are_equal, compare};
use super::evaluate::field;
use super::meter::Meter;
use super::texts;
use crate::value::{File, VALUE_BYTES, Value, shortened};

pub fn collected(length: usize, items: impl Iterator<Item = Value>, meter: &mut Meter) -> Result<Value, String> {
    meter.allocate(VALUE_BYTES.saturating_mul(length as u64))?;
    meter.spend(length as u64)?;
    Ok(Value::list(items))
}

pub fn contains(items: &[Value], wanted: &Value, meter: &mut Meter) -> Result<bool, String> {
    items.iter().map(|item| are_equal(item, wanted, meter)).find(|equal| *equal != Ok(false)).unwrap_or(Ok(false))
}

pub fn size(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let size = match &arguments.values[0] {
        Value::List(items) => items.len(),
        Value::Map(entries) => entries.len(),
        Value::Text(text) => meter.scan(text.len()).map(|()| text.chars().count())?,
        other => return Err(arguments.mismatch(other)),
    };
    Ok(Value::Int(size as i64))
}

pub fn range(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let start = if arguments.values.len() == 2 { arguments.int(0)? } else { 0 };
    let end = arguments.int(arguments.values.len() - 1)?;
    let length = end.saturating_sub(start).max(0).try_into().unwrap_or(usize::MAX);
    collected(length, (start..end).map(Value::Int), meter)
}

/// Removes one level of lists.
pub fn flatten(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let items = arguments.list(0)?;
    meter.spend(items.len() as u64)?;
    let lists = items.iter().map(|item| item.as_list().unwrap_or(std::slice::from_ref(item)));
    collected(lists.clone().map(<[_]>::len).sum(), lists.flatten().cloned(), meter)
}

pub fn min(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    extreme(Ordering::Less, arguments, meter)
}

pub fn max(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    extreme(Ordering::Greater, arguments, meter)
}

fn extreme(better: Ordering, arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let items = if arguments.values.len() == 1 { arguments.list(0)? } else { arguments.values };
    meter.spend(items.len() as u64)?;
    let mut best = items.first().ok_or("an empty list has no least or greatest item")?;
    for item in items {
        if compare(item, best, meter)? == Some(better) {
            best = item;
        }
    }
    Ok(best.clone())
}

/// Stable. A second argument names the field to sort by.
pub fn sort(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let items = arguments.list(0)?;
    let name = (arguments.values.len() == 2).then(|| arguments.text(1)).transpose()?;
    let rounds = items.len().max(2).ilog2() as usize;
    meter.allocate(2 * VALUE_BYTES * items.len() as u64)?;
    let mut keyed: Vec<(Value, &Value)> = Vec::with_capacity(items.len());
    for item in items {
        let key = name.map_or_else(|| Ok(item.clone()), |name| field(item, name, meter))?;
        // Sorting panics unless the order is total, so every key must compare with the first.
        compare(&key, keyed.first().map_or(&key, |(first, _)| first), meter)?.ok_or("cannot sort NaN")?;
        meter.spend(rounds as u64)?;
        meter.scan(rounds * key.as_text().map_or(0, str::len))?;
        keyed.push((key, item));
    }
    keyed.sort_by(|(left, _), (right, _)| match (left, right) {
        (Value::Text(left), Value::Text(right)) => left.cmp(right),
        _ => compare(left, right, meter).ok().flatten().unwrap_or(Ordering::Equal),
    });
    collected(items.len(), keyed.iter().map(|(_, item)| (*item).clone()), meter)
}

pub fn keys(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    keys_of(arguments.map(0)?, meter)
}

pub fn keys_of(entries: &BTreeMap<String, Value>, meter: &mut Meter) -> Result<Value, String> {
    texts::list(entries.keys().map(String::as_str), meter)
}

pub fn values(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let entries = arguments.map(0)?;
    collected(entries.len(), entries.values().cloned(), meter)
}

/// The result has the name of the first.
pub fn concat(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let items = arguments.list(0)?;
    let name = items.first().and_then(Value::as_file).map_or("empty", |first| &first.name).to_owned();
    let mut joined = File { name, bytes: 0, is_executable: false, extents: Vec::new() };
    meter.allocate(joined.memory_bytes())?;
    for item in items {
        let file = arguments.read(item, Value::as_file)?;
        meter.allocate(2 * size_of_val(file.extents.as_slice()) as u64)?;
        joined.bytes = joined.bytes.checked_add(file.bytes).ok_or("the joined file is too large")?;
        joined.extents.extend(&file.extents);
    }
    joined.extents.shrink_to_fit();
    Ok(joined.into())
}

pub fn rename(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let (file, name) = (arguments.file(0)?, arguments.text(1)?);
    if !File::is_safe_name(name) {
        let rule = "use a short relative path with no `..`, `\\` or `:`";
        return Err(format!("`{}` cannot be the name of a file: {rule}", shortened(name)));
    }
    meter.allocate(file.memory_bytes() + name.len() as u64)?;
    Ok(File { name: name.to_owned(), ..File::clone(file) }.into())
}
