//! Reading a policy's TOML.

use crate::week::{parse_days, parse_hours};
use crate::{Amount, Policy, Rules, Section, Window};
use anyhow::{Result, ensure};
use gleaner_core::bad_input;
use gleaner_core::units::{KIB, MIB, parse_size};
use gleaner_document::{Document, Item};
use std::time::Duration;

const RULE_KEYS: [&str; 10] = [
    "cores",
    "memory",
    "disk",
    "bandwidth",
    "idle_after",
    "resume_within",
    "on_battery",
    "other_load",
    "keep_awake",
    "wake_every",
];
const SECTION_KEYS: [&str; 3] = ["schedule", "self_update", "pin_version"];
const WAKE_INTERVAL_MIN: Duration = Duration::from_mins(5);
const TIME_MAX: Duration = Duration::from_hours(7 * 24);

impl Policy {
    /// `name` is what errors call the text.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        ensure!(text.len() <= Self::BYTES_MAX, bad_input!("{name} is larger than 64 KiB, the limit for a policy"));
        let document = Document::parse(name, text)?;
        let root = document.root();
        let mut policy = Self { everyone: section(root, &["label"])?, ..Self::default() };
        for item in root.entries_of("label")? {
            if policy.by_label.insert(gleaner_core::plain_label(item.key), section(item, &[])?).is_some() {
                return Err(item.key_error("this label has a section already; letter case makes no difference"));
            }
        }
        Ok(policy)
    }
}

fn section(item: Item, further_keys: &[&str]) -> Result<Section> {
    item.allow_keys(&[&RULE_KEYS[..], &SECTION_KEYS, further_keys].concat())?;
    let windows = item.get("schedule").map(|schedule| schedule.items()).unwrap_or_default();
    let version = |text: &str| text.trim_start_matches('v').parse().ok();
    Ok(Section {
        rules: rules(item)?,
        schedule: windows.into_iter().map(|item| Ok((window(item)?, rules(item)?))).collect::<Result<_>>()?,
        self_update: read(item, "self_update", "true or false", truth)?,
        pin_version: read(item, "pin_version", "a version such as \"1.2.0\"", version)?,
    })
}

fn window(item: Item) -> Result<Window> {
    item.allow_keys(&[&RULE_KEYS[..], &["days", "hours"]].concat())?;
    let days = item.get("days").map(|days| {
        let parts = days.items().into_iter().map(|part| value(part, "days such as \"mon-fri\"", parse_days));
        parts.reduce(|all, days| Ok(all? | days?)).unwrap_or_else(|| Err(days.error("`days` names no day")))
    });
    let minutes = read(item, "hours", "two times on a 24-hour clock, such as \"08:00-18:00\"", parse_hours)?;
    Ok(Window {
        days: days.transpose()?.unwrap_or(Window::ALL_WEEK.days),
        minutes: minutes.unwrap_or(Window::ALL_WEEK.minutes),
    })
}

fn rules(item: Item) -> Result<Rules> {
    let size = |text: &str| parse_size(text).ok().filter(|bytes| *bytes >= MIB);
    let cores = |text: &str| percent(text).map(Amount::percent).or_else(|| text.parse().ok().map(Amount::count));
    let memory = |text: &str| percent(text).filter(|it| *it > 0).map(Amount::percent).or(size(text).map(Amount::count));
    let interval = |text: &str| match text {
        "never" | "false" | "off" => Some(Duration::MAX),
        text => time(text).filter(|interval| *interval >= WAKE_INTERVAL_MIN),
    };
    let a_time = "a time of up to a week with its unit, such as \"3m\"";
    Ok(Rules {
        cores: read(item, "cores", "a number, or a share such as \"50%\"", cores)?,
        memory: read(item, "memory", "a size of at least 1M, such as \"4G\", or a share such as \"50%\"", memory)?,
        disk_bytes: read(item, "disk", "a size of at least 1M, such as \"10G\"", size)?,
        bytes_per_second: read(
            item,
            "bandwidth",
            "a rate such as \"20 Mbit/s\" or \"2 MB/s\", or \"unlimited\"",
            rate,
        )?,
        idle_after: read(item, "idle_after", a_time, time)?,
        resume_within: read(item, "resume_within", a_time, time)?,
        on_battery: read(item, "on_battery", "true or false", truth)?,
        other_load_percent: read(item, "other_load", "a share above 0, such as \"25%\"", |text| {
            percent(text).filter(|it| *it > 0)
        })?,
        keep_awake: read(item, "keep_awake", "true or false", truth)?,
        wake_every: read(item, "wake_every", "a time from \"5m\" to \"7d\", or \"never\"", interval)?,
    })
}

fn read<T>(table: Item, key: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    table.get(key).map(|item| value(item, wanted, parse)).transpose()
}

/// Quotes make no difference, and nor does letter case, other than between bits and bytes.
fn value<T>(item: Item, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
    let text = item.scalar().map(|text| text.trim().replace("B/s", "byte/s").replace("Bps", "byte/s").to_lowercase());
    text.and_then(|text| parse(&text)).ok_or_else(|| item.error(format!("`{}` must be {wanted}", item.key)))
}

/// From `0%` to `100%`. The sign is needed, since 2 could as well mean two cores.
pub fn percent(text: &str) -> Option<u8> {
    text.strip_suffix('%')?.trim().parse().ok().filter(|percent| *percent <= 100)
}

fn truth(text: &str) -> Option<bool> {
    match text {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn time(text: &str) -> Option<Duration> {
    humantime::parse_duration(text).ok().filter(|time| *time <= TIME_MAX)
}

/// A bare "20M" is refused, since it could be bits or bytes.
fn rate(text: &str) -> Option<u64> {
    if text == "unlimited" {
        return Some(u64::MAX);
    }
    let units = [("byte/s", 8.0), ("bit/s", 1.0), ("bit", 1.0), ("bps", 1.0)];
    let (number, bits) = units.into_iter().find_map(|(unit, bits)| Some((text.strip_suffix(unit)?, bits)))?;
    let prefixes = [("k", 1e3), ("m", 1e6), ("g", 1e9), ("ki", 1024.0), ("mi", 1048576.0)];
    let (number, scale) = prefixes.into_iter().find_map(|(it, scale)| Some((number.strip_suffix(it)?, scale)))?;
    Some((number.trim().parse::<f64>().ok()? * scale * bits / 8.0) as u64).filter(|bytes| *bytes >= 8 * KIB)
}
