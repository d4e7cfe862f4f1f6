//! `gleaner run`: one task for each row of parameters.

use super::{Launch, Shipment, counted};
use crate::{Bag, BagRecords, Outline, Task, Wanted};
use anyhow::{Result, ensure};
use gleaner_core::{Block, Stdin, TaskId};
use gleaner_parameters::Parameters;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Sweep {
    pub launch: Launch,
    pub parameters: Parameters,
    /// Only this many of the rows are run.
    pub tasks: u64,
    /// Empty, or one for each task.
    pub files: Vec<Shipment>,
}

struct SweepBag {
    plan: Sweep,
    made: u64,
}

const MADE_KEY: u64 = 0;

impl Sweep {
    pub(super) fn open(self, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
        self.launch.check(&self.files, inputs)?;
        ensure!(self.tasks <= self.parameters.len(), "there are more tasks than rows");
        Ok(Box::new(SweepBag { plan: self, made: records.get(MADE_KEY)?.unwrap_or(0) }))
    }

    fn task(&self, id: TaskId) -> Task {
        let own = self.files.get(id.0 as usize).map(|file| (file, true));
        self.launch.task(id, &self.parameters.row(id.0), own.as_slice(), Stdin::Empty)
    }
}

impl Bag for SweepBag {
    fn has_task(&self) -> bool {
        self.made < self.plan.tasks
    }

    fn make_task(&mut self, _: Wanted, records: &mut BagRecords) -> (TaskId, Task) {
        let id = TaskId(self.made);
        self.made += 1;
        records.put(MADE_KEY, &self.made);
        (id, self.plan.task(id))
    }

    fn outline(&self) -> Outline {
        Outline {
            plan: format!("sweep: {}", counted(self.plan.tasks, "task")),
            tasks: self.plan.tasks,
            result_parts: None,
        }
    }

    fn remakes_from_id(&self) -> bool {
        true
    }

    fn remake(&self, task: TaskId, _: &Task) -> Option<Task> {
        Some(self.plan.task(task))
    }
}
