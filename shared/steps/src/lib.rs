//! What a worker does for each task of a MapReduce job, whichever kind of job that is.

mod chunks;
mod memory;
pub mod own;
mod sorting;
mod split;

use anyhow::{Context, Result};
pub use chunks::{cut_lines, sample_lines};
use gleaner_core::{Answer, Codec, Data, Encoded, JobId, Sink};
use gleaner_kernels::Collation;
use gleaner_mapreduce::{Made, Scratch, Step, WordCount};
use gleaner_streaming::{Programs, Streaming};
pub use memory::CoreMemory;
use serde::{Deserialize, Serialize};
pub use split::Split;
use split::lines_of;

/// Stored with each job, so variants are only ever added at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Computation {
    WordCount,
    /// For a sort inside a workflow.
    Sort(Collation),
    Streaming(Box<Streaming>),
    /// A job that only its submitter's own program understands.
    Own(Encoded),
}

/// What [`gleaner_core::Work::Step`] holds.
#[derive(Serialize, Deserialize)]
pub enum Operation {
    Split(Split),
    Step(Computation, Step),
    /// A map whose chunk is one whole file, still compressed.
    MapCompressed(Computation, Step, Codec),
}

/// The steps of [`Computation::Own`], in the process that has their code.
pub type OwnSteps<'a> = &'a (dyn Fn(&Step, &[Data], &mut dyn Sink, &mut Scratch) -> Result<Made> + Sync);

/// How a step reaches users' code.
pub enum UsersCode<'a> {
    None,
    /// With the command that starts the submitter's own program.
    Programs(&'a mut dyn Programs, &'a [String]),
    InProcess(OwnSteps<'a>),
}

impl Operation {
    pub fn step(&self) -> Option<&Step> {
        match self {
            Self::Split(_) => None,
            Self::Step(_, step) | Self::MapCompressed(_, step, _) => Some(step),
        }
    }

    /// Returns the lengths of the output's sections.
    pub fn perform(
        &self,
        job: JobId,
        inputs: &[Data],
        output: &mut dyn Sink,
        memory: &mut CoreMemory,
        code: UsersCode,
    ) -> Result<(Vec<u64>, Answer)> {
        let (computation, step) = match self {
            Self::Split(split) => return split.perform(inputs, output, &memory.pager),
            Self::Step(computation, step) => (computation, step),
            Self::MapCompressed(computation, step, codec) => {
                let (mut step, mut inputs) = (step.clone(), inputs.to_vec());
                if let (Step::Map { sources, .. }, [chunk, ..]) = (&mut step, &mut inputs[..])
                    && let [source] = &mut sources[..]
                {
                    *chunk = lines_of(&source.name, *codec, chunk.clone(), &memory.pager)?;
                    source.bytes = chunk.len();
                }
                return Self::Step(computation.clone(), step).perform(job, &inputs, output, memory, code);
            }
        };
        let made = match (computation, code) {
            (Computation::WordCount, _) => {
                Some(gleaner_mapreduce::perform(&WordCount, step, inputs, output, memory.scratch()))
            }
            (Computation::Sort(collation), _) => Some(sorting::perform(collation, step, inputs, output, memory)),
            (Computation::Streaming(streaming), UsersCode::Programs(programs, _)) => {
                Some(streaming.perform(step, job.0, inputs, output, memory.scratch(), programs))
            }
            (Computation::Own(_), UsersCode::InProcess(steps)) => Some(steps(step, inputs, output, memory.scratch())),
            (Computation::Own(job), UsersCode::Programs(programs, command)) => {
                Some(own::delegate(job, step, inputs, output, memory, programs, command))
            }
            _ => None,
        };
        let Made { section_bytes, counters } = made.context("the task lacks the code of its job")??;
        Ok((section_bytes, Answer { counters, ..Answer::default() }))
    }
}
