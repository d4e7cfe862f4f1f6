//! From flags and settings to an invocation.

use super::paths::{local, shipped};
use super::stages::{shell_note, stage};
use super::{Disk, Invocation, StreamingArgs, support};
use crate::input::InputFormat;
use crate::names::*;
use crate::plan::Plan;
use crate::settings::Settings;
use crate::task::Role;
use crate::{Stage, Streaming};
use anyhow::Result;
use gleaner_core::bad_input;
use std::num::{NonZeroU32, NonZeroU64};

const DEFAULT_ATTEMPTS: u32 = 4;
/// The size of Hadoop's splits by default, so a lower minimum means nothing.
const HADOOP_BLOCK_BYTES: u64 = 128 << 20;

impl StreamingArgs {
    pub fn resolve(self, disk: Disk) -> Result<Invocation> {
        let mut notes = Vec::new();
        let mut settings = self.checked_settings(&mut notes)?;
        let reducers = match self.reducer.as_deref() {
            Some("NONE") => 0,
            _ => self.reducers.or(settings.number(REDUCERS)?).unwrap_or(1),
        };
        let inputs: Vec<String> = self.inputs.iter().map(|input| Ok(local(input)?.into())).collect::<Result<_>>()?;
        let output = local(&self.output)?;
        settings.set(REDUCERS, reducers);
        settings.set(OUTPUT, output);

        let files = shipped(with_settings(&self.files, &settings, [FILES, "tmpfiles"]), &[], disk)?;
        let archives = shipped(with_settings(&self.archives, &settings, [ARCHIVES, "tmparchives"]), &files, disk)?;
        let mapper = stage(Role::Mapper, self.mapper.as_deref(), &files, disk)?;
        let reducer = stage(Role::Reducer, self.reducer.as_deref().filter(|_| reducers > 0), &files, disk)?;
        let combiner = match reducer {
            Stage::Aggregate => Stage::Aggregate,
            _ => stage(Role::Combiner, self.combiner.as_deref().filter(|_| reducers > 0), &files, disk)?,
        };
        notes.extend(
            [&self.mapper, &self.combiner, &self.reducer].into_iter().flatten().filter_map(|it| shell_note(it)),
        );

        let environment =
            self.environment.iter().map(|text| pair(text).map(|(name, value)| (name.into(), value.into())));
        let environment = environment.collect::<Result<_>>()?;
        let job = Streaming { mapper, combiner, reducer, settings, environment, is_lazy: self.lazy_output };
        let (plan, settings) = (Plan::new(&job)?, &job.settings);
        let lines_per_map = settings.number::<NonZeroU64>(LINES_PER_MAP)?.map_or(1, NonZeroU64::get);
        let attempts = settings.number::<NonZeroU32>(MAP_ATTEMPTS)?.max(settings.number(REDUCE_ATTEMPTS)?);
        Ok(Invocation {
            name: settings.get(JOB_NAME).map(str::to_owned),
            inputs,
            output: output.into(),
            reducers,
            files,
            archives,
            lines_per_map: (plan.input.format == InputFormat::NLine).then_some(lines_per_map),
            split_bytes: split_bytes(settings)?,
            maps_hint: settings.number(MAPS)?.filter(|&maps| maps > 0),
            attempts: attempts.map_or(DEFAULT_ATTEMPTS, NonZeroU32::get),
            part_extension: plan.part.codec.extension(),
            is_lazy: self.lazy_output,
            notes,
            job,
        })
    }

    /// Those that the user gave, and those that flags stand for.
    fn checked_settings(&self, notes: &mut Vec<String>) -> Result<Settings> {
        let mut settings = Settings::default();
        for text in &self.settings {
            let (name, value) = pair(text)?;
            notes.extend(support::check(name, value)?);
            settings.set(name, value);
        }
        support::refuse_references(&settings)?;
        for (name, class) in [(INPUT_FORMAT, &self.input_format), (PARTITIONER, &self.partitioner)] {
            class.iter().for_each(|class| settings.set(name, class));
        }
        match &self.output_format {
            Some(class) if short_class(class) != "TextOutputFormat" => {
                Err(bad_input!("the output format {class} is not supported; only TextOutputFormat is"))
            }
            _ => Ok(settings),
        }
    }
}

fn pair(text: &str) -> Result<(&str, &str)> {
    let pair = text.split_once('=').map(|(name, value)| (name.trim(), value)).filter(|(name, _)| !name.is_empty());
    pair.ok_or_else(|| bad_input!("expected NAME=VALUE, and found {text}"))
}

/// The paths that flags gave, and those in the lists of two settings.
fn with_settings<'a>(
    paths: &'a [String],
    settings: &'a Settings,
    lists: [&'a str; 2],
) -> impl Iterator<Item = &'a str> {
    let listed = lists.into_iter().filter_map(|name| settings.get(name)).flat_map(|list| list.split(','));
    paths.iter().map(String::as_str).chain(listed)
}

fn split_bytes(settings: &Settings) -> Result<Option<u64>> {
    let least = settings.number::<u64>(SPLIT_MIN)?;
    let most = settings.number::<u64>(SPLIT_MAX)?.filter(|&most| most > 0);
    Ok(if most.is_some() { most.max(least) } else { least.filter(|&least| least >= HADOOP_BLOCK_BYTES) })
}
