//! One core of an embedded run. Built-in tasks run on its thread, and programs under a runner of its own.

use super::{Engine, State, WORKER};
use anyhow::{Context, Result, bail};
use gleaner_client::runner::{Assignment, Message, ProgramRun, Ran, Runner, Setup, Spooled};
use gleaner_core::{
    Data, FileOnDemand, Lease, Origin, Outcome, OutputUse, Program, Urgency, Work, encode_behind_length, machine,
};
use gleaner_kernels::Procedure;
use gleaner_sandbox::Limits;
use gleaner_scheduler::bags::Launch;
use parking_lot::Mutex;
use std::io::Write;
use std::process::ChildStdin;
use std::sync::Arc;

/// Stands in for a program that is this one: it takes the standard input, and gives the standard output.
pub type InProcess = fn(&[u8]) -> Result<Vec<u8>>;

struct OwnRunner {
    input: Arc<Mutex<Option<ChildStdin>>>,
    process: Runner,
}

impl Engine<'_> {
    pub(super) fn work(&self, in_process: Option<InProcess>) -> Result<()> {
        let (mut workspace, mut runner) = (self.budget.workspace()?, None);
        while let Some((lease, inputs)) = self.next_lease() {
            let (outputs, outcome) = match (&lease.work, in_process) {
                (Work::Builtin(procedure), _) => {
                    let urgency = |usage: &OutputUse| {
                        if *usage == OutputUse::Intermediate { Urgency::Later } else { Urgency::Soon }
                    };
                    let urgencies: Vec<Urgency> = lease.outputs.iter().map(urgency).collect();
                    (
                        procedure.decode::<Procedure>()?.run_into_pages(&{ inputs }, &urgencies, &mut workspace)?,
                        Outcome::default(),
                    )
                }
                (Work::Program(program), Some(process)) => {
                    let start = std::time::Instant::now();
                    let outputs = vec![vec![process(&program.stdin)?.into(), Data::default()], vec![Data::default()]];
                    (outputs, Outcome { microseconds: start.elapsed().as_micros() as u64, ..Outcome::default() })
                }
                (Work::Program(program), None) => match self.run_program(&lease, program, &mut runner) {
                    // The job's end is what stopped it.
                    Err(_) if !self.state.lock().scheduler.is_running(self.job) => break,
                    ran => ran?,
                },
            };
            self.update(|state| {
                let blocks = outputs.into_iter().map(|sections| state.store(sections)).collect();
                state.unwritten_results +=
                    lease.outputs.iter().filter(|usage| matches!(usage, OutputUse::Result(_))).count();
                state.scheduler.attempt_finished(WORKER, lease.ticket, blocks, outcome);
            });
        }
        Ok(())
    }

    fn next_lease(&self) -> Option<(Lease, Vec<Data>)> {
        let mut state = self.state.lock();
        // Results must not pile up behind a slow reader.
        let is_ahead = |state: &State| state.is_writing && state.unwritten_results > self.budget.threads.into();
        self.changed.wait_while(&mut state, |state| {
            state.scheduler.is_running(self.job) && (state.leases.is_empty() || is_ahead(state))
        });
        let lease = state.leases.pop_front()?;
        let inputs = lease
            .inputs
            .iter()
            .map(|input| input.pieces.iter().map(|piece| state.section(piece, input.last_use)).collect());
        let inputs = inputs.collect();
        Some((lease, inputs))
    }

    fn run_program(
        &self,
        lease: &Lease,
        program: &Arc<Program>,
        runner: &mut Option<OwnRunner>,
    ) -> Result<(Vec<Vec<Data>>, Outcome)> {
        let runner = match runner {
            Some(runner) => runner,
            None => runner.insert(self.start_runner()?),
        };
        let gpus: Vec<u16> = (0..lease.share.gpus).filter_map(|_| self.state.lock().free_gpus.pop()).collect();
        let mounted = program.mounts.iter().map(|mount| match &mount.origin {
            Origin::Local(path) if mount.is_for(&machine::platform()) => Some(path.clone()),
            _ => None,
        });
        let assignment = Assignment::Program(ProgramRun {
            program: program.clone(),
            name: format!("task-{}", Launch::number(lease.ticket.task)),
            mounted: mounted.collect(),
            cores: lease.share.cores,
            gpus: gpus.clone(),
            limits: Limits { memory_bytes: self.needs.memory_bytes, ..Limits::default() },
            checkpoint: None,
        });
        let sent =
            runner.input.lock().as_mut().map(|input| input.write_all(&encode_behind_length(&assignment)).is_ok());
        let answer = sent.context("the job has ended").and_then(|_| runner.process.next_message());
        let Ran { outcome, outputs } = match answer.context("the process that runs tasks has gone")? {
            Message::Ran(ran) => ran,
            Message::Error(cause) => bail!(cause),
            _ => bail!("the process that runs tasks gave the wrong kind of answer"),
        };
        self.state.lock().free_gpus.extend(gpus);
        let outputs =
            outputs.into_iter().map(|sections| sections.into_iter().map(|section| self.keep(section)).collect());
        Ok((outputs.collect::<Result<_>>()?, outcome))
    }

    fn start_runner(&self) -> Result<OwnRunner> {
        let setup =
            Setup { memory_bytes: 0, parent_folder: std::path::absolute(machine::scratch_folder())?, sandbox: None };
        let mut process = Runner::start(&setup).context("cannot start a process to run tasks")?;
        let (input, mut state) = (process.take_input(), self.state.lock());
        let input = Arc::new(Mutex::new(state.scheduler.is_running(self.job).then_some(input)));
        state.runners.push(input.clone());
        Ok(OwnRunner { input, process })
    }

    /// Through the pager, because results can wait for a long time behind one slow task.
    fn keep(&self, section: Spooled) -> Result<Data> {
        let (data, _file) = match section {
            Spooled::Small(bytes) => (Data::from(bytes), None),
            Spooled::Large(path, bytes) => {
                (FileOnDemand::data(path.clone(), 0..bytes), Some(tempfile::TempPath::try_from_path(path)?))
            }
        };
        let mut pages = self.budget.pager.writer(data.len(), Urgency::Later);
        data.write_to(&mut pages)?;
        Ok(pages.finish())
    }
}

impl Drop for OwnRunner {
    fn drop(&mut self) {
        *self.input.lock() = None;
    }
}
