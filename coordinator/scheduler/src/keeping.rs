//! How much each user's jobs keep of what their tasks have made. At the limit, their tasks wait.

use crate::Scheduler;
use crate::job::Job;
use gleaner_core::units::show_size;
use gleaner_core::{Block, MemberId};
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Keeping {
    bytes_max: Option<u64>,
    by_user: BTreeMap<MemberId, u128>,
}

/// One job's bytes. They are wide enough for any sizes that a worker claims.
#[derive(Default)]
pub(crate) struct Kept {
    /// Of its held outputs and its checkpoints.
    pub made: u128,
    /// Of the blocks that only its late parts hold.
    late: u128,
    charged: u128,
}

impl Scheduler {
    /// Tasks that are already leased still end and are kept, so a user may go past it by those.
    pub fn limit_results(&mut self, bytes_max: u64) {
        self.keeping.bytes_max = Some(bytes_max);
    }

    /// Why none of the user's tasks may start.
    pub fn excess_of_results(&self, user: MemberId) -> Option<String> {
        let most = show_size(self.keeping.bytes_max.filter(|_| self.keeping.is_full(user))?);
        Some(format!(
            "the submitter's results have reached their limit of {most}; `gleaner job forget` deletes those of a job \
             that has ended (the limit is set by `gleaner serve --user-results`)"
        ))
    }
}

impl Keeping {
    pub fn is_full(&self, user: MemberId) -> bool {
        self.bytes_max.zip(self.by_user.get(&user)).is_some_and(|(most, bytes)| *bytes >= most.into())
    }

    /// Brings its user's total up to date.
    pub fn charge(&mut self, job: &mut Job) {
        let bytes = job.kept.made + job.kept.late;
        let before = std::mem::replace(&mut job.kept.charged, bytes);
        if bytes != before {
            let total = self.by_user.entry(job.definition.submitter).or_default();
            *total = *total + bytes - before;
        }
    }

    pub fn refund(&mut self, job: &mut Job) {
        (job.kept.made, job.kept.late) = (0, 0);
        self.charge(job);
    }
}

impl Job {
    /// A late part keeps the whole of its block. It looks at every task, unless there are no such parts.
    pub fn count_late_bytes(&mut self) {
        let mut late: BTreeMap<_, u128> = self.late_blocks().map(|id| (id, 0)).collect();
        if !late.is_empty() {
            let outputs = self.tasks.values().flat_map(|entry| &entry.outputs).filter(|output| !output.held);
            let inputs = self.definition.inputs.iter().filter(|_| !self.progress.holds_inputs);
            for block in outputs.map(|output| &output.block).chain(inputs) {
                late.entry(block.id).and_modify(|bytes| *bytes = bytes_of(block));
            }
        }
        self.kept.late = late.values().sum();
    }
}

pub(crate) fn bytes_of(block: &Block) -> u128 {
    block.section_bytes.iter().map(|bytes| u128::from(*bytes)).sum()
}
