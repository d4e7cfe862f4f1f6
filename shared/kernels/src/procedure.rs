//! What a built-in task does: the third of a bag's four procedures.

use crate::{Collation, Format, Splitters, Workspace, bytes, merge, numbers, sort};
use anyhow::{Result, bail};
use gleaner_core::{Data, Sink, Urgency};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Procedure {
    /// One input, to one output with a section for each bucket.
    Partition(Collation, Splitters),
    /// One input of any size, to one sorted output, which is shorter if the sort is unique.
    Sort(Collation),
    /// Two sorted inputs, to the lower and the upper records. Each output has as many records as its input.
    Merge(Collation),
}

impl Procedure {
    /// Returns, for each output, the lengths of its sections.
    pub fn run(&self, inputs: &[Data], outputs: &mut [impl Sink], workspace: &mut Workspace) -> Result<Vec<Vec<u64>>> {
        Ok(match (self, inputs, outputs) {
            (Self::Partition(collation, splitters), [input], [output]) => {
                let partition = if collation.format.is_number() { numbers::partition } else { bytes::partition };
                vec![partition(collation, splitters, input, output, workspace)?]
            }
            (Self::Sort(collation), [input], [output]) => vec![vec![sort::sort(collation, input, output, workspace)?]],
            (Self::Merge(collation), [first, second], [lower, upper]) => {
                let lower_bytes = merge::merge_and_split(collation, [first, second], lower, upper, workspace)?;
                vec![vec![lower_bytes], vec![first.len() + second.len() - lower_bytes]]
            }
            _ => bail!("the task has the wrong number of inputs or outputs"),
        })
    }

    /// Runs with one output for each of `urgencies`, kept in the workspace's pager. Returns their sections.
    pub fn run_into_pages(
        &self,
        inputs: &[Data],
        urgencies: &[Urgency],
        workspace: &mut Workspace,
    ) -> Result<Vec<Vec<Data>>> {
        // Each output is about as large as the input in its place.
        let writer = |(input, urgency): (&Data, &Urgency)| workspace.pager.writer(input.len(), *urgency);
        let mut outputs: Vec<_> = inputs.iter().zip(urgencies).map(writer).collect();
        let section_bytes = self.run(inputs, &mut outputs, workspace)?;
        Ok(outputs.into_iter().zip(section_bytes).map(|(output, lengths)| output.finish().split(&lengths)).collect())
    }

    /// The largest input that `Partition` handles within this much memory.
    pub fn partition_bytes_max(format: Format, memory_bytes: u64) -> u64 {
        // A line of one byte needs eight: itself, its copy, its offset and its class. Sorting keeps buffers too.
        memory_bytes.min(Workspace::MEMORY_BYTES_MAX) / if format.is_number() { 1 } else { 16 }
    }
}
