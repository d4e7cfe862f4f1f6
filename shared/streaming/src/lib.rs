//! Hadoop Streaming's settings and protocol.
//!
//! The command line becomes a [`Streaming`], which travels to the workers and performs the steps of MapReduce's net.

mod aggregate;
#[cfg(feature = "arguments")]
mod command_line;
mod environment;
mod input;
mod key_fields;
mod lines;
mod map;
// Some names are only the command line's.
#[cfg_attr(not(feature = "arguments"), allow(dead_code))]
mod names;
mod part;
mod partitioner;
mod plan;
mod programs;
mod reduce;
mod reporter;
mod settings;
mod shuffle;
mod task;

#[cfg(feature = "arguments")]
pub use command_line::{Disk, Invocation, StreamingArgs, respell};
pub use programs::{Exit, ProgramFailed, Programs};

use anyhow::{Result, bail};
use gleaner_core::{Data, Sink};
use gleaner_mapreduce::{Made, Scratch, Step, merge_runs};
use plan::Plan;
use serde::{Deserialize, Serialize};
use settings::Settings;
use task::Task;

/// A job. Any value is safe to perform, since its settings are checked at every step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Streaming {
    mapper: Stage,
    combiner: Stage,
    reducer: Stage,
    settings: Settings,
    environment: Vec<(String, String)>,
    is_lazy: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Stage {
    Identity,
    /// Hadoop's `aggregate` package.
    Aggregate,
    Program(Vec<String>),
}

impl Streaming {
    /// Those of the mapper, the combiner and the reducer that are programs.
    pub fn commands(&self) -> impl Iterator<Item = &[String]> {
        [&self.mapper, &self.combiner, &self.reducer].into_iter().filter_map(|stage| match stage {
            Stage::Program(words) => Some(&words[..]),
            Stage::Identity | Stage::Aggregate => None,
        })
    }

    /// For a file that has another name in the task's folder.
    pub fn replace_word(&mut self, old: &str, new: &str) {
        for stage in [&mut self.mapper, &mut self.combiner, &mut self.reducer] {
            if let Stage::Program(words) = stage {
                words.iter_mut().filter(|name| *name == old).for_each(|name| *name = new.into());
            }
        }
    }

    /// If one of the user's programs fails, the error is a [`ProgramFailed`].
    pub fn perform(
        &self,
        step: &Step,
        job_id: u64,
        inputs: &[Data],
        output: &mut dyn Sink,
        scratch: &mut Scratch,
        programs: &mut dyn Programs,
    ) -> Result<Made> {
        let plan = Plan::new(self)?;
        let line_bytes_max = scratch.record_bytes_max();
        match (step, inputs) {
            (Step::Map { number, sources, partitions }, [chunk, ..]) if sources.len() == 1 => {
                let environment = environment::of_task(self, job_id, *number, sources.first())?;
                let task = Task::new(&plan, programs, environment, line_bytes_max);
                map::perform(task, chunk, &sources[0], *partitions, output, scratch)
            }
            (Step::Merge, [runs]) => {
                Ok(Made { section_bytes: vec![merge_runs(runs, output, scratch)?], ..Made::default() })
            }
            (Step::Reduce { partition }, [runs]) => {
                let environment = environment::of_task(self, job_id, *partition, None)?;
                reduce::perform(Task::new(&plan, programs, environment, line_bytes_max), runs, output, scratch)
            }
            _ => bail!("a streaming job has no step {step:?} with {} inputs", inputs.len()),
        }
    }
}
