//! A small driver: one map task for each input, a merge of the first two, and the reducers.

use anyhow::Result;
use gleaner_core::Counters;
use gleaner_core::{Data, Pager};
use gleaner_mapreduce::{Scratch, Source, Step};
use gleaner_streaming::{Exit, Invocation, Programs, Streaming};
use std::io::{self, Seek, Write};
use std::process::{Command, Stdio};

/// Small, so that a few thousand lines spill. A line may be an eighth of it.
const MEMORY_BYTES: u64 = 64 << 10;

pub fn parse(arguments: &[&str]) -> Result<Invocation> {
    Invocation::parse(
        &arguments.iter().map(|word| word.to_string()).collect::<Vec<_>>(),
        gleaner_streaming::Disk::Local,
    )
}

pub fn parse_job(arguments: &[&str]) -> Result<Invocation> {
    parse(&[&["-input", "in", "-output", "out"], arguments].concat())
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub parts: Vec<Vec<u8>>,
    pub counters: Counters,
}

impl Outcome {
    pub fn texts(&self) -> Vec<&str> {
        self.parts.iter().map(|part| str::from_utf8(part).unwrap()).collect()
    }
}

pub fn run(arguments: &[&str], inputs: &[impl AsRef<[u8]>]) -> Result<Outcome> {
    let Invocation { job, reducers, .. } = parse_job(arguments)?;
    let job: Streaming = postcard::from_bytes(&postcard::to_stdvec(&job)?)?;
    let mut scratch = Scratch::new(MEMORY_BYTES, Pager::new(MEMORY_BYTES, std::env::temp_dir()));
    let mut counters = Counters::new();
    let mut perform = |step: Step, inputs: &[Data]| -> Result<Vec<Data>> {
        let mut output = Vec::new();
        let made = job.perform(&step, 7, inputs, &mut output, &mut scratch, &mut Processes)?;
        for (group, amounts) in made.counters {
            let totals = counters.entry(group).or_default();
            amounts.into_iter().for_each(|(name, amount)| *totals.entry(name).or_default() += amount);
        }
        assert_eq!(made.section_bytes.iter().sum::<u64>(), output.len() as u64);
        Ok(Data::from(output).split(&made.section_bytes))
    };

    let mut mapped = Vec::new();
    for (number, input) in (0..).zip(inputs) {
        let chunk = Data::from(input.as_ref().to_vec());
        let sources = vec![Source { name: format!("in/{number}"), offset: 0, bytes: chunk.len() }];
        mapped.push(perform(Step::Map { number, sources, partitions: reducers }, &[chunk, Data::default()])?);
    }
    let mut parts = if reducers == 0 { mapped.concat() } else { Vec::new() };
    for partition in 0..reducers {
        let mut runs = mapped.iter().map(|sections| sections[partition as usize].clone());
        let merged = perform(Step::Merge, &[runs.by_ref().take(2).collect()])?;
        parts.extend(perform(Step::Reduce { partition }, &[merged.into_iter().chain(runs).collect()])?);
    }
    Ok(Outcome { parts: parts.iter().map(|part| part.read(0..part.len())).collect::<io::Result<_>>()?, counters })
}

struct Processes;

impl Programs for Processes {
    fn run(
        &mut self,
        command: &[String],
        environment: &[(String, String)],
        stdin: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
        stdout: &mut dyn Write,
        stderr: &mut dyn Write,
    ) -> Result<Exit> {
        let (mut input, mut log) = (tempfile::tempfile()?, tempfile::tempfile()?);
        stdin(&mut input)?;
        input.rewind()?;
        let mut child = Command::new(&command[0])
            .args(&command[1..])
            .envs(environment.iter().cloned())
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
            .spawn()?;
        let copied = io::copy(&mut child.stdout.take().unwrap(), stdout);
        let status = child.wait()?;
        copied?;
        log.rewind()?;
        io::copy(&mut log, stderr)?;
        Ok(Exit { failure: (!status.success()).then(|| status.to_string()), status: status.code() })
    }
}
