//! `needs`.

use anyhow::Result;
use gleaner_core::plain_label;
use gleaner_core::units::{parse_memory, parse_timeout};
use std::time::Duration;

use crate::net::Needs;
use gleaner_document::Item;

const RETRIES_MAX: i64 = 1000;

pub fn needs(transition: Item) -> Result<Needs> {
    let Some(table) = transition.get("needs") else { return Ok(Needs::default()) };
    table.allow_keys(&["cores", "memory", "gpus", "labels", "timeout", "retries"])?;
    let integer = |key, least, greatest| table.get(key).map(|item| item.integer(least, greatest)).transpose();
    let labels = table.get("labels").map_or(Vec::new(), |labels| labels.items());
    Ok(Needs {
        cores: integer("cores", 1, u16::MAX.into())?.unwrap_or(1) as u16,
        memory_bytes: table.get("memory").map(memory).transpose()?,
        gpus: integer("gpus", 0, u16::MAX.into())?.unwrap_or(0) as u16,
        labels: labels.iter().map(|label| label.text().map(plain_label)).collect::<Result<_>>()?,
        timeout: table.get("timeout").map(timeout).transpose()?,
        retries: integer("retries", 0, RETRIES_MAX)?.map(|retries| retries as u32),
    })
}

fn memory(item: Item) -> Result<u64> {
    let text = item.value.as_str().ok_or_else(|| item.expected("a size such as \"4G\""))?;
    parse_memory(text).map_err(|problem| item.error(problem))
}

fn timeout(item: Item) -> Result<Duration> {
    let text = item.scalar().ok_or_else(|| item.expected("a time such as \"90s\" or \"10m\""))?;
    parse_timeout(&text).map_err(|problem| item.error(problem))
}
