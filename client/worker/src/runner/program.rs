//! A task that is one program, and what it leaves.

use super::ending::describe;
use super::harvest::{Spool, list_files, write_tar};
use super::stage::Stage;
use super::watch::Watch;
use super::{Output, ProgramRun, Ran};
use anyhow::{Context, Result};
use gleaner_core::{Answer, Block, Data, FileOnDemand, Firing, Outcome, Stdin, is_executable};
use gleaner_net::protocol::Tails;
use gleaner_sandbox::{Ending, Event};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub fn run(stage: &mut Stage, run: &ProgramRun, inputs: &[Data], handover_folder: &Path) -> Result<Ran> {
    stage.with_task(run, inputs, |stage| {
        let stdin = match &run.program.stdin {
            Stdin::Empty => None,
            Stdin::Bytes(bytes) => Some(Data::from(bytes.clone())),
            Stdin::Input(place) => Some(inputs.get(*place as usize).context("the task lacks its input")?.clone()),
        };
        let stdin = stdin.map(|data| stage.stdin(|file| Ok(data.write_to(file)?))).transpose()?;
        let (started, mut watch) = (Instant::now(), Watch::new(handover_folder, stage));
        let only_logs =
            run.program.firing.as_ref().is_some_and(|firing| !firing.keeps_stdout && !firing.answers_with_text);
        let mut exit = stage.execute(run, &run.program.arguments, &[], stdin.as_ref(), &mut |event| match event {
            Event::Stdout(bytes) if only_logs => watch.observe(Event::Stderr(bytes)),
            event => watch.observe(event),
        })?;
        let microseconds = started.elapsed().as_micros() as u64;

        let (mut packed, mut section_bytes, mut answer) = (Spool::new(handover_folder), vec![watch.stdout.bytes], None);
        stage.harvest(|folder| {
            let mut files = list_files(folder)?;
            let bytes = files.iter().fold(0, |sum, (_, metadata)| metadata.len().saturating_add(sum));
            if run.limits.disk_bytes.is_some_and(|bytes_max| bytes > bytes_max) {
                (exit, files) = (describe(Ending::OverDisk, run), Vec::new());
            }
            let Some(firing) = &run.program.firing else {
                return write_tar(folder, &files, &mut packed).map(|()| section_bytes.push(packed.bytes));
            };
            exit.failure = exit.failure.take().or_else(|| past_a_limit(firing, &watch.stdout, &files));
            if exit.failure.is_some() {
                answer = Some(Answer { text: watch.stderr.tail(Tails::BYTES_MAX)?, ..Answer::default() });
                return Ok(());
            }
            for (name, metadata) in &files {
                FileOnDemand::data(folder.join(name), 0..metadata.len()).write_to(&mut packed)?;
                section_bytes.push(metadata.len());
            }
            let text = watch.stdout.tail(if firing.answers_with_text { Answer::TEXT_BYTES_MAX } else { 0 })?;
            if !firing.keeps_stdout {
                (watch.stdout, section_bytes[0]) = (Spool::new(handover_folder), 0);
            }
            answer = Some(Answer { text, files: files.iter().map(name_and_mode).collect(), ..Answer::default() });
            Ok(())
        })?;
        let first = Output { parts: vec![watch.stdout.finish()?, packed.finish()?], section_bytes };
        let outcome =
            Outcome { failure: exit.failure, exit_status: exit.status, microseconds, answer: answer.map(Box::new) };
        Ok(Ran { outcome, outputs: vec![first, Output::with_sections(vec![watch.stderr.finish()?])] })
    })
}

fn past_a_limit(firing: &Firing, stdout: &Spool, files: &[(PathBuf, Metadata)]) -> Option<String> {
    if firing.answers_with_text && stdout.bytes > Answer::TEXT_BYTES_MAX as u64 {
        return Some(
            "it printed over 16 MiB, the limit for text, lines and json; give stdout as a file instead".into(),
        );
    }
    (files.len() >= Block::SECTIONS_MAX).then(|| format!("it left over {} files", Block::SECTIONS_MAX - 1))
}

fn name_and_mode((name, metadata): &(PathBuf, Metadata)) -> (String, bool) {
    (name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), is_executable(metadata))
}
