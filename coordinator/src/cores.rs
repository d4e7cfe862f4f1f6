//! The cores of a machine that works for one user: this one in an embedded run, or a cluster's node.
//!
//! Built-in tasks run on a core's thread, and programs under a runner of its own, with no sandbox.

mod programs;

use anyhow::Result;
use gleaner_core::{CoreNumbers, Data, Lease, Outcome, OutputUse, Pager, Program, Stdin, Urgency, Work};
use gleaner_kernels::Procedure;
use gleaner_steps::{CoreMemory, Operation, OwnSteps, UsersCode};
use parking_lot::Mutex;
use programs::{OwnRunner, RunnerInput};
use std::path::PathBuf;
use std::time::Instant;

/// What the cores share.
pub struct Cores {
    pub numbers: CoreNumbers,
    pager: Pager,
    bytes_per_core: u64,
    scratch_folder: PathBuf,
    free_gpus: Mutex<Vec<u16>>,
    /// `None` once they have been stopped.
    runners: Mutex<Option<Vec<(RunnerInput, PathBuf)>>>,
}

pub struct Core<'a> {
    cores: &'a Cores,
    own: OwnCode<'a>,
    memory: CoreMemory,
    runner: Option<OwnRunner>,
}

/// What stands in for a program that is this one.
#[derive(Clone, Copy)]
pub enum OwnCode<'a> {
    None,
    /// It takes the standard input, and gives the standard output.
    Program(fn(&[u8]) -> Result<Vec<u8>>),
    Steps(OwnSteps<'a>),
}

/// What a task's programs get besides their lease.
#[derive(Default)]
pub struct Terms {
    pub memory_bytes: Option<u64>,
    pub variable: Option<(String, String)>,
}

/// Each output's sections.
pub type Performed = (Vec<Vec<Data>>, Outcome);

impl Cores {
    pub fn new(pager: Pager, bytes_per_core: u64, scratch_folder: PathBuf, gpus: u16) -> Self {
        let (free_gpus, runners) = (Mutex::new((0..gpus).rev().collect()), Mutex::new(Some(Vec::new())));
        Self { numbers: CoreNumbers::default(), pager, bytes_per_core, scratch_folder, free_gpus, runners }
    }

    pub fn core<'a>(&'a self, own: OwnCode<'a>) -> Core<'a> {
        Core { cores: self, own, memory: CoreMemory::new(self.bytes_per_core, self.pager.clone()), runner: None }
    }

    /// Ends the programs that are running, and lets no more start. Returns the runners' folders, which they then remove.
    pub fn stop(&self) -> Vec<PathBuf> {
        let runners = self.runners.lock().take().into_iter().flatten();
        runners.inspect(|(input, _)| *input.lock() = None).map(|(_, folder)| folder).collect()
    }
}

impl Core<'_> {
    pub fn perform(&mut self, lease: &Lease, inputs: Vec<Data>, terms: Terms) -> Result<Performed> {
        let urgency =
            |usage: &OutputUse| if *usage == OutputUse::Intermediate { Urgency::Later } else { Urgency::Soon };
        match (&lease.work, self.own) {
            (Work::Builtin(procedure), _) => {
                let (procedure, urgencies) =
                    (procedure.decode::<Procedure>()?, Vec::from_iter(lease.outputs.iter().map(urgency)));
                Ok((procedure.run_into_pages(&inputs, &urgencies, self.memory.workspace()?)?, Outcome::default()))
            }
            (Work::Step(operation, None), own) => {
                let code = if let OwnCode::Steps(steps) = own { UsersCode::InProcess(steps) } else { UsersCode::None };
                let (operation, mut pages) =
                    (operation.decode::<Operation>()?, self.cores.pager.writer(0, urgency(&lease.outputs[0])));
                let (section_bytes, answer) =
                    operation.perform(lease.ticket.job, &inputs, &mut pages, &mut self.memory, code)?;
                let outcome = Outcome { answer: Some(answer.into()), ..Outcome::default() };
                Ok((vec![pages.finish().split(&section_bytes)], outcome))
            }
            (Work::Program(program), OwnCode::Program(process)) => run_in_process(program, process),
            (Work::Program(program) | Work::Step(_, Some(program)), _) => {
                self.run_program(lease, program, &inputs, terms)
            }
            (Work::SubNet(_), _) => anyhow::bail!("only a relay runs a sub-net"),
        }
    }
}

fn run_in_process(program: &Program, process: fn(&[u8]) -> Result<Vec<u8>>) -> Result<Performed> {
    let start = Instant::now();
    let stdout = process(if let Stdin::Bytes(bytes) = &program.stdin { bytes } else { &[] })?;
    let outcome = Outcome { microseconds: start.elapsed().as_micros() as u64, ..Outcome::default() };
    Ok((vec![vec![stdout.into(), Data::default()], vec![Data::default()]], outcome))
}
