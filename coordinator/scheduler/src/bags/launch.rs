//! What the tasks of a bag of programs have in common.

use crate::{Input, Selection, Source, Task};
use anyhow::{Result, ensure};
use gleaner_core::{Block, Mount, Origin, Program, Stdin, TaskId, Work};
use gleaner_parameters::Template;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub command: Template,
    pub environment: Vec<(String, Template)>,
    /// Every task gets these.
    pub shipments: Vec<Shipment>,
    pub timeout: Option<Duration>,
    /// For the submitter: whether each task's answer goes into the table of results.
    pub collects_answers: bool,
}

/// A file, a folder or an environment, and how a task sees it. See [`Mount`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Shipment {
    pub names: Vec<String>,
    pub content: Shipped,
    /// Its path on the submitter's machine, by which a retry knows it. Empty for a task's own file.
    pub source: String,
    pub platform: Option<String>,
    pub is_environment: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Shipped {
    /// A tar, which is this section of each of these inputs of the job.
    Uploaded {
        inputs: Range<u64>,
        section: u32,
    },
    Local(PathBuf),
}

impl Launch {
    /// People count tasks from 1.
    pub fn number(task: TaskId) -> u64 {
        task.0 + 1
    }

    pub(super) fn number_variable(task: TaskId) -> (String, String) {
        ("GLEANER_TASK_ID".into(), Self::number(task).to_string())
    }

    pub fn arguments(&self, task: TaskId, row: &[String]) -> Vec<String> {
        self.command.expand(Self::number(task), row)
    }

    /// Each of `own` comes with whether this task is the only one to use it.
    pub(super) fn task(&self, id: TaskId, row: &[String], own: &[(&Shipment, bool)], stdin: Stdin) -> Task {
        let mut inputs = Vec::new();
        // One that lies in a shipped folder comes with that.
        let is_shipped = |name: &String| self.shipments.iter().any(|shipment| shipment.path_to(name).is_some());
        let own = own.iter().copied().filter(|(file, _)| !file.names.iter().any(is_shipped));
        let mount = |(shipment, last_use): (&Shipment, bool)| shipment.mount(last_use, &mut inputs);
        let mounts = own.chain(self.shipments.iter().map(|shipment| (shipment, false))).map(mount).collect();
        let variable =
            |(name, value): &(String, Template)| (name.clone(), value.expand(Self::number(id), row).concat());
        let environment =
            [Self::number_variable(id)].into_iter().chain(self.environment.iter().map(variable)).collect();
        let (arguments, timeout) = (self.arguments(id, row), self.timeout);
        let program = Program { arguments, environment, stdin, mounts, timeout, firing: None };
        Task { work: Work::Program(program.into()), inputs, outputs: Program::OUTPUTS.into(), check: None, kind: 0 }
    }

    pub(super) fn check(&self, further: &[Shipment], inputs: &[Block]) -> Result<()> {
        self.shipments.iter().chain(further).try_for_each(|shipment| shipment.check(inputs))
    }
}

impl Shipment {
    /// Where a task's file of this name lies within it. Empty if that is the shipment itself.
    pub fn path_to<'a>(&self, name: &'a str) -> Option<&'a Path> {
        self.names.iter().find_map(|own| Path::new(name).strip_prefix(own).ok())
    }

    /// Adds what it needs to the task's inputs.
    pub(super) fn mount(&self, last_use: bool, inputs: &mut Vec<Input>) -> Mount {
        let origin = match self.content.clone() {
            Shipped::Local(path) => Origin::Local(path),
            Shipped::Uploaded { inputs: numbers, section } => {
                let selections = vec![Selection { source: Source::JobInput, numbers, section }];
                inputs.push(Input { selections, last_use });
                Origin::Input(inputs.len() as u32 - 1)
            }
        };
        let Self { names, platform, is_environment, .. } = self.clone();
        Mount { names, origin, platform, is_environment }
    }

    pub(super) fn check(&self, inputs: &[Block]) -> Result<()> {
        if let Shipped::Uploaded { inputs: numbers, section } = &self.content {
            let blocks = inputs.get(numbers.start as usize..numbers.end as usize).unwrap_or_default();
            let exists = !blocks.is_empty() && blocks.iter().all(|block| block.piece(*section).is_some());
            ensure!(exists, "a shipped file names a missing input");
        }
        Ok(())
    }
}
