//! A job on its way in, and a task on its way out, in either mode.

use gleaner_core::units::MIB;
use gleaner_core::{Block, Data, Encoded, MemberId, Rules, TaskReport};
use gleaner_kernels::Procedure;
use gleaner_net::Link;
use gleaner_scheduler::NewJob;

/// What a broken connection can cost an upload.
pub const UPLOAD_BYTES: u64 = 32 * MIB;

/// A job, ready to run here or to be uploaded.
pub struct PlannedJob {
    pub name: String,
    pub bag: Encoded,
    /// The sections of each input.
    pub inputs: Vec<Vec<Data>>,
    /// Run by the submitter on each input as it is uploaded.
    pub preparation: Option<Procedure>,
    pub rules: Rules,
}

impl PlannedJob {
    /// For a scheduler that runs this job alone, and so knows no members. `inputs` are the stored [`Self::inputs`].
    pub fn into_sole_job(self, inputs: Vec<Block>) -> NewJob {
        let (Self { name, bag, rules, .. }, submitter, submitter_name) = (self, MemberId(0), String::new());
        NewJob { key: [0; 16], name, submitter, submitter_name, bag, inputs, rules, output: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Venue {
    Embedded,
    Grid,
}

/// A program's task that has ended, with what it left.
pub struct EndedTask {
    /// Where to go on from, in the sequence that was asked for.
    pub next_position: u64,
    pub report: TaskReport,
    pub stdout: Data,
    /// A tar, or nothing.
    pub files: Data,
    pub stderr: Data,
    /// Whether the machine that ran it has already written its folder of results.
    pub is_filed: bool,
}

impl Venue {
    pub fn of(grid: Option<&Link>) -> Self {
        if grid.is_some() { Self::Grid } else { Self::Embedded }
    }
}

impl PlannedJob {
    pub fn input_bytes(&self) -> u64 {
        self.inputs.iter().flatten().map(Data::len).sum()
    }
}
