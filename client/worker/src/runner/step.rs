//! A task that is a step of MapReduce, and the programs that it calls for.

use super::harvest::Spool;
use super::stage::Stage;
use super::watch::Watch;
use super::{Output, ProgramRun, Ran};
use anyhow::Result;
use gleaner_core::{Answer, Data, JobId, Outcome};
use gleaner_net::protocol::Tails;
use gleaner_sandbox::Event;
use gleaner_steps::{CoreMemory, Operation, UsersCode};
use gleaner_streaming::{Exit, ProgramFailed, Programs};
use std::io::Write;
use std::path::Path;
use std::time::Instant;

struct TaskPrograms<'a> {
    stage: &'a mut Stage,
    run: &'a ProgramRun,
    watch: Watch<'a>,
}

pub fn run(
    job: JobId,
    operation: &Operation,
    inputs: &[Data],
    programs: Option<(&mut Stage, &ProgramRun)>,
    memory: &mut CoreMemory,
    handover_folder: &Path,
) -> Result<Ran> {
    let started = Instant::now();
    let mut perform = |code: UsersCode| {
        let mut spool = Spool::new(handover_folder);
        let (section_bytes, answer) = operation.perform(job, inputs, &mut spool, memory, code)?;
        let outputs = vec![Output { parts: vec![spool.finish()?], section_bytes }];
        let (answer, microseconds) = (Some(answer.into()), started.elapsed().as_micros() as u64);
        anyhow::Ok(Ran { outcome: Outcome { answer, microseconds, ..Outcome::default() }, outputs })
    };
    let Some((stage, run)) = programs else { return perform(UsersCode::None) };
    stage.with_task(run, inputs, |stage| {
        let mut programs = TaskPrograms { watch: Watch::new(handover_folder, stage), stage, run };
        let performed = perform(UsersCode::Programs(&mut programs, &run.program.arguments));
        let log = programs.watch.stderr;
        let mut ran = performed.or_else(|error| {
            let ProgramFailed { cause, status } = error.downcast()?;
            let answer = Some(Answer { text: log.tail(Tails::BYTES_MAX)?, ..Answer::default() }.into());
            let outcome = Outcome { failure: Some(cause), exit_status: status, microseconds: 0, answer };
            anyhow::Ok(Ran { outcome, outputs: vec![Output { parts: Vec::new(), section_bytes: vec![0] }] })
        })?;
        ran.outcome.microseconds = started.elapsed().as_micros() as u64;
        ran.outputs.push(Output::with_sections(vec![log.finish()?]));
        Ok(ran)
    })
}

impl Programs for TaskPrograms<'_> {
    fn run(
        &mut self,
        command: &[String],
        environment: &[(String, String)],
        stdin: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
        stdout: &mut dyn Write,
        stderr: &mut dyn Write,
    ) -> Result<Exit> {
        let stdin = self.stage.stdin(stdin)?;
        self.stage.execute(self.run, command, environment, Some(&stdin), &mut |event| match event {
            Event::Stdout(bytes) => stdout.write_all(bytes),
            Event::Stderr(bytes) => stderr.write_all(bytes).and_then(|()| self.watch.observe(event)),
            Event::Tick => self.watch.observe(event),
        })
    }
}
