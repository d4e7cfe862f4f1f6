//! Carrying out a task. Sorts and the steps of MapReduce are the real ones. A program is one of two that are built in.

use super::disk::{Sections, describe};
use gleaner_core::units::MIB;
use gleaner_core::{Answer, Data, Lease, Outcome, Pager, Program, Work};
use gleaner_kernels::{Procedure, Workspace};
use gleaner_steps::{CoreMemory, Operation, UsersCode};
use std::fmt;
use std::time::Duration;

/// Memory that is kept from seed to seed.
pub struct Workshop {
    sorts: Workspace,
    steps: CoreMemory,
}

pub struct Made {
    pub outputs: Vec<Sections>,
    pub outcome: Outcome,
    pub is_a_lie: bool,
}

impl Workshop {
    pub fn new() -> Self {
        let pager = Pager::new(64 * MIB, std::env::temp_dir());
        Self { sorts: Workspace::new(0, pager.clone()).unwrap(), steps: CoreMemory::new(MIB, pager) }
    }

    pub(super) fn perform(&mut self, lease: &Lease, inputs: &Sections, time: Duration, pc: usize) -> Made {
        let data = || Vec::from_iter(inputs.iter().cloned().map(Data::from));
        let (outputs, answer) = match &lease.work {
            Work::Builtin(procedure) => (self.sort(&procedure.decode().unwrap(), &data(), lease.outputs.len()), None),
            Work::SubNet(_) => panic!("a PC was given a sub-net"),
            Work::Step(operation, _) => {
                let (operation, mut bytes) = (operation.decode::<Operation>().unwrap(), Vec::new());
                let performed =
                    operation.perform(lease.ticket.job, &data(), &mut bytes, &mut self.steps, UsersCode::None);
                let (lengths, answer) = performed.unwrap();
                (vec![split(&bytes, &lengths)], Some(answer))
            }
            Work::Program(program) => {
                let (text, log) = (print(program, inputs), vec![format!("on PC {pc}").into_bytes()]);
                match program.firing {
                    Some(_) => (vec![vec![text.clone()], log], Some(Answer { text, ..Answer::default() })),
                    None => (vec![vec![text, Vec::new()], log], None),
                }
            }
        };
        let outcome =
            Outcome { microseconds: time.as_micros() as u64, answer: answer.map(Box::new), ..Outcome::default() };
        Made { outputs, outcome, is_a_lie: false }
    }

    pub(super) fn sort(&mut self, procedure: &Procedure, inputs: &[Data], outputs: usize) -> Vec<Sections> {
        let mut outputs = vec![Vec::new(); outputs];
        let lengths = procedure.run(inputs, &mut outputs, &mut self.sorts).unwrap();
        outputs.iter().zip(lengths).map(|(bytes, lengths)| split(bytes, &lengths)).collect()
    }
}

/// `echo` prints its arguments, and any other program its inputs.
fn print(program: &Program, inputs: &Sections) -> Vec<u8> {
    if program.arguments[0] == "echo" { program.arguments[1..].concat().into() } else { inputs.concat() }
}

fn split(mut bytes: &[u8], lengths: &[u64]) -> Sections {
    lengths.iter().map(|length| bytes.split_off(..*length as usize).unwrap().to_vec()).collect()
}

impl fmt::Debug for Made {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let blocks = Vec::from_iter(self.outputs.iter().map(|sections| describe(sections).id.0));
        write!(formatter, "{blocks:?}, failure: {:?}, lie: {}", self.outcome.failure, self.is_a_lie)
    }
}
