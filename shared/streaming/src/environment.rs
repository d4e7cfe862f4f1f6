//! The variables that a task's programs are given.

use crate::Streaming;
use crate::names::*;
use crate::settings::Settings;
use anyhow::Result;
use gleaner_mapreduce::Source;
use std::collections::BTreeMap;

/// `source` is what a map task reads, and `number` counts the tasks of one kind from 0.
pub fn of_task(job: &Streaming, job_id: u64, number: u32, source: Option<&Source>) -> Result<Vec<(String, String)>> {
    let (kind, own_variables) = if source.is_some() { ('m', MAP_ENVIRONMENT) } else { ('r', REDUCE_ENVIRONMENT) };
    let mut settings = job.settings.clone();
    // The 0 stands where Hadoop has the time at which its cluster started.
    settings.set(JOB_ID, format!("job_0_{job_id:04}"));
    settings.set(TASK_ID, format!("task_0_{job_id:04}_{kind}_{number:06}"));
    settings.set(ATTEMPT_ID, format!("attempt_0_{job_id:04}_{kind}_{number:06}_0"));
    settings.set(TASK_NUMBER, number);
    settings.set(IS_MAP, source.is_some());
    if let Some(source) = source {
        settings.set(INPUT_FILE, &source.name);
        settings.set(INPUT_START, source.offset);
        settings.set(INPUT_LENGTH, source.bytes);
    }

    let mut variables: BTreeMap<String, String> =
        listed(&settings, own_variables).map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let limit = settings.number::<i64>(EXPORT_LIMIT)?.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
    for (name, value) in settings.iter() {
        let old_names = RENAMED.iter().filter(|(_, new)| *new == name).map(|(old, _)| *old);
        for name in old_names.chain([name]) {
            let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            variables.insert(name, value.chars().take(limit).collect());
        }
    }
    variables.extend(job.environment.iter().cloned());
    Ok(variables.into_iter().collect())
}

/// From `SETTING=A=1,B=2`, and then from `SETTING.C=3`.
fn listed<'a>(settings: &'a Settings, setting: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let list = settings.get(setting).or(settings.get(TASK_ENVIRONMENT)).unwrap_or("");
    let listed = list.split(',').filter_map(|pair| pair.trim().split_once('='));
    listed.chain(
        settings.iter().filter_map(move |(name, value)| Some((name.strip_prefix(setting)?.strip_prefix('.')?, value))),
    )
}
