//! One core of an embedded run. Built-in tasks run on its thread, and programs under a runner of its own.

use super::{Engine, State, WORKER};
use crate::files::read_ahead;
use anyhow::Result;
use gleaner_core::{Data, Lease, Outcome, OutputUse, Program, Stdin, Urgency, Work};
use gleaner_kernels::Procedure;
use gleaner_steps::{CoreMemory, Operation, OwnSteps, UsersCode};
use std::time::Instant;

/// What stands in for a program that is this one.
#[derive(Clone, Copy)]
pub enum OwnCode<'a> {
    None,
    /// It takes the standard input, and gives the standard output.
    Program(fn(&[u8]) -> Result<Vec<u8>>),
    Steps(OwnSteps<'a>),
}

impl Engine<'_> {
    pub(super) fn work(&self, own: OwnCode) -> Result<()> {
        let (mut memory, mut runner) =
            (CoreMemory::new(self.budget.bytes_per_thread(), self.budget.pager.clone()), None);
        while let Some((lease, inputs)) = self.next_lease() {
            let (outputs, outcome) = match (&lease.work, own) {
                (Work::Builtin(procedure), _) => {
                    let (procedure, urgencies) =
                        (procedure.decode::<Procedure>()?, Vec::from_iter(lease.outputs.iter().map(urgency)));
                    (procedure.run_into_pages(&{ inputs }, &urgencies, memory.workspace()?)?, Outcome::default())
                }
                (Work::Step(operation, None), _) => {
                    let code =
                        if let OwnCode::Steps(steps) = own { UsersCode::InProcess(steps) } else { UsersCode::None };
                    let mut pages = self.budget.pager.writer(0, urgency(&lease.outputs[0]));
                    let operation: Operation = operation.decode()?;
                    let (section_bytes, answer) =
                        operation.perform(self.job, &{ inputs }, &mut pages, &mut memory, code)?;
                    (
                        vec![pages.finish().split(&section_bytes)],
                        Outcome { answer: Some(answer.into()), ..Outcome::default() },
                    )
                }
                (Work::Program(program), OwnCode::Program(process)) => run_in_process(program, process)?,
                (Work::Program(program) | Work::Step(_, Some(program)), _) => {
                    match self.run_program(&lease, program, &inputs, &mut runner) {
                        // The job's end is what stopped it.
                        Err(_) if !self.state.lock().scheduler.is_running(self.job) => break,
                        ran => ran?,
                    }
                }
            };
            self.update(|state| {
                let blocks = outputs.into_iter().map(|sections| state.blocks.store(sections)).collect();
                let results = lease.outputs.iter().filter(|usage| matches!(usage, OutputUse::Result(_)));
                state.unwritten_results += if outcome.failure.is_none() { results.count() } else { 0 };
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
        // A program may fail, and then its task reads the same inputs again.
        let runs_once = lease.work.program().is_none();
        let inputs =
            lease.inputs.iter().map(|input| state.blocks.join(&input.pieces, input.last_use && runs_once)).collect();
        if let Some(next) = state.leases.front().filter(|next| matches!(next.work, Work::Step(..))) {
            let pieces: Vec<_> = next.pieces().copied().collect();
            read_ahead(state.blocks.join(&pieces, false));
        }
        Some((lease, inputs))
    }
}

fn urgency(usage: &OutputUse) -> Urgency {
    if *usage == OutputUse::Intermediate { Urgency::Later } else { Urgency::Soon }
}

fn run_in_process(program: &Program, process: fn(&[u8]) -> Result<Vec<u8>>) -> Result<(Vec<Vec<Data>>, Outcome)> {
    let start = Instant::now();
    let stdout = process(if let Stdin::Bytes(bytes) = &program.stdin { bytes } else { &[] })?;
    let outcome = Outcome { microseconds: start.elapsed().as_micros() as u64, ..Outcome::default() };
    Ok((vec![vec![stdout.into(), Data::default()], vec![Data::default()]], outcome))
}
