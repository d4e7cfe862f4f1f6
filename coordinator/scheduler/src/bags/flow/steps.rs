//! The firings of the shipped nets, as steps of MapReduce.

use super::map_reduce::chunk_token;
use super::{FlowBag, FlowJob, Start, files};
use crate::{Ended, Input, Task};
use anyhow::{Context, Result, ensure};
use gleaner_core::{Block, Codec, Encoded, OutputUse, Program, Work};
use gleaner_flow::{Extent, File, Results, Value};
use gleaner_mapreduce::{Source, Step};
use gleaner_steps::{Operation, Split};
use std::collections::BTreeMap;

/// More only make the shuffle's pieces small.
const PARTITIONS_CHOSEN_MAX: usize = 1024;

/// What a transition passes to its step.
struct With<'a>(&'a BTreeMap<String, Value>);

impl With<'_> {
    fn number(&self, name: &str) -> u64 {
        self.0.get(name).and_then(Value::as_int).unwrap_or_default() as u64
    }

    fn files(&self, name: &str) -> impl Iterator<Item = &File> {
        self.0.get(name).and_then(Value::as_list).into_iter().flatten().filter_map(|file| Some(&**file.as_file()?))
    }

    fn extents(&self, name: &str) -> impl Iterator<Item = Extent> {
        self.files(name).flat_map(|file| file.extents.iter().copied())
    }
}

fn input(extents: impl Iterator<Item = Extent>, last_use: bool) -> Input {
    Input { selections: files::select(extents), last_use }
}

impl FlowBag {
    pub(super) fn step_task(&self, kind: u16, with: &BTreeMap<String, Value>) -> Task {
        let (with, job) = (With(with), self.job_of(kind));
        let (index, partitions) = (with.number("index") as u32, with.number("partitions") as u32);
        // A map's output holds a run for each partition.
        let shared_runs = with.extents("shared").map(|run| Extent { section: index, ..run });
        let runs = || vec![input(with.extents("input").chain(shared_runs), true)];
        let step = |step| Operation::Step(job.computation.clone(), step);
        let (operation, inputs) = match self.net.actions[usize::from(kind)].step.as_deref() {
            Some("split") => {
                let names = with.files("input").map(|file| file.name.clone()).collect();
                let inputs = with.files("input").map(|file| input(file.extents.iter().copied(), false)).collect();
                (Operation::Split(Split { names, chunk_bytes: job.layout.chunk_bytes }), inputs)
            }
            Some("sample") => (step(Step::Sample { partitions }), vec![input(with.extents("input"), true)]),
            Some("map") => {
                let inputs = vec![input(with.extents("input"), true), input(with.extents("splitters"), false)];
                let (sources, codec) = self.sources(&with);
                let map = Step::Map { number: index, sources, partitions };
                (
                    if codec == Codec::Plain {
                        step(map)
                    } else {
                        Operation::MapCompressed(job.computation.clone(), map, codec)
                    },
                    inputs,
                )
            }
            Some("merge") => (step(Step::Merge), runs()),
            _ => (step(Step::Reduce { partition: index }), runs()),
        };
        let makes_a_part = matches!(operation.step(), Some(Step::Reduce { .. } | Step::Map { partitions: 0, .. }));
        let mut outputs = vec![match self.plan.start {
            Start::MapReduce(_) if makes_a_part => OutputUse::Result(index),
            _ => OutputUse::Intermediate,
        }];
        let program = self.job_with_programs(kind.into()).and_then(|job| job.program.clone());
        outputs.extend(program.is_some().then_some(OutputUse::Log));
        let program = program.map(|Program { arguments, environment, .. }| {
            Program { arguments, environment, ..Program::default() }.into()
        });
        Task { work: Work::Step(Encoded::new(&operation), program), inputs, outputs, check: None, kind }
    }

    pub(super) fn step_results(&self, operation: &Operation, ended: &Ended) -> Result<Results> {
        let (block, answer) =
            ended.outputs.first().zip(ended.outcome.answer.as_ref()).context("a task gave no answer")?;
        let sections = match operation.step() {
            None => answer.files.len() + 1,
            Some(Step::Map { partitions, .. }) => (*partitions as usize).max(1),
            Some(_) => 1,
        };
        ensure!(block.section_bytes.len() == sections, "the output of task {} is not divided as planned", ended.task);
        let first = files::output(ended.task, block, 0, "stdout").into();
        Ok(Results::Step(match operation {
            Operation::Split(_) => self.cut(ended, block, first, &answer.files),
            _ => first,
        }))
    }

    pub(super) fn describe_step(&self, kind: u16, operation: &Encoded) -> String {
        let step = match operation.decode::<Operation>().ok().as_ref().and_then(Operation::step) {
            Some(Step::Map { number, sources, .. }) => match &sources[..] {
                [Source { name, offset, .. }, ..] => format!("map {number} ({name}, from byte {offset})"),
                [] => format!("map {number}"),
            },
            Some(Step::Reduce { partition }) => format!("reduce {partition}"),
            _ => self.net.actions[usize::from(kind)].step.clone().unwrap_or_default(),
        };
        match (&self.plan.start, self.net.actions[usize::from(kind)].job.and_then(|job| self.net.jobs.get(job))) {
            (Start::Net { .. } | Start::SubNet { .. }, Some(job)) => {
                format!("{}: `{}`: {step}", job.location, job.words.join(" "))
            }
            _ => step,
        }
    }

    fn cut(&self, ended: &Ended, block: &Block, sample: Value, names: &[(String, bool)]) -> Value {
        let layout = &self.job_of(ended.description.kind).layout;
        let mut ends: BTreeMap<&str, u64> = BTreeMap::new();
        let chunks = names.iter().enumerate().map(|(index, (name, _))| {
            let (data, end) = (files::output(ended.task, block, index + 1, name), ends.entry(name).or_default());
            let offset = std::mem::replace(end, *end + data.bytes);
            chunk_token(index, data, offset)
        });
        let chunks = Value::list(chunks);
        let by_size = block.section_bytes[1..].iter().sum::<u64>().div_ceil(layout.chunk_bytes.max(1)) as usize;
        let partitions = layout.partitions.map_or(by_size.clamp(1, PARTITIONS_CHOSEN_MAX), |fixed| fixed as usize);
        Value::map([
            ("sample", sample),
            ("chunks", chunks),
            ("partitions", Value::Int(partitions.min(Block::SECTIONS_MAX) as i64)),
            ("ordered", layout.is_ordered.into()),
            ("slots", Value::Int(layout.slots.into())),
        ])
    }

    fn sources(&self, with: &With) -> (Vec<Source>, Codec) {
        match &self.plan.start {
            Start::MapReduce(plan) => {
                let chunk = &plan.chunks[with.number("index") as usize];
                (chunk.sources.clone(), chunk.codec)
            }
            Start::Net { .. } | Start::SubNet { .. } => {
                let source =
                    |file: &File| Source { name: file.name.clone(), offset: with.number("offset"), bytes: file.bytes };
                (with.files("input").map(source).collect(), Codec::Plain)
            }
        }
    }

    fn job_of(&self, kind: u16) -> &FlowJob {
        &self.plan.jobs[self.net.actions[usize::from(kind)].job.expect("a step belongs to a job")]
    }
}
