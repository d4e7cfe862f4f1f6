//! What the tasks of a bag of programs have in common.

use crate::{Input, Selection, Source, Task};
use anyhow::{Result, ensure};
use gleaner_core::{Block, Mount, Origin, Program, TaskId, Work};
use gleaner_parameters::Template;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;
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

    pub fn arguments(&self, task: TaskId, row: &[String]) -> Vec<String> {
        self.command.expand(Self::number(task), row)
    }

    /// Each of `own` comes with whether this task is the only one to use it.
    pub(super) fn task(&self, id: TaskId, row: &[String], own: &[(&Shipment, bool)], stdin: Vec<u8>) -> Task {
        let mut inputs = Vec::new();
        let mount = |(shipment, last_use): (&Shipment, bool)| {
            let origin = match shipment.content.clone() {
                Shipped::Local(path) => Origin::Local(path),
                Shipped::Uploaded { inputs: numbers, section } => {
                    inputs
                        .push(Input { selection: Selection { source: Source::JobInput, numbers, section }, last_use });
                    Origin::Input(inputs.len() as u32 - 1)
                }
            };
            Mount {
                names: shipment.names.clone(),
                origin,
                platform: shipment.platform.clone(),
                is_environment: shipment.is_environment,
            }
        };
        let mounts =
            own.iter().copied().chain(self.shipments.iter().map(|shipment| (shipment, false))).map(mount).collect();
        let variable =
            |(name, value): &(String, Template)| (name.clone(), value.expand(Self::number(id), row).concat());
        let own_number = ("GLEANER_TASK_ID".into(), Self::number(id).to_string());
        let environment = [own_number].into_iter().chain(self.environment.iter().map(variable)).collect();
        let program = Program { arguments: self.arguments(id, row), environment, stdin, mounts, timeout: self.timeout };
        Task { work: Work::Program(program.into()), inputs, outputs: Program::OUTPUTS.into(), check: None }
    }

    pub(super) fn check(&self, further: &[Shipment], inputs: &[Block]) -> Result<()> {
        for shipment in self.shipments.iter().chain(further) {
            if let Shipped::Uploaded { inputs: numbers, section } = &shipment.content {
                let blocks = inputs.get(numbers.start as usize..numbers.end as usize).unwrap_or_default();
                let exists = !blocks.is_empty() && blocks.iter().all(|block| block.piece(*section).is_some());
                ensure!(exists, "a shipped file names a missing input");
            }
        }
        Ok(())
    }
}
