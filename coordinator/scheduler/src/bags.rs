//! The built-in kinds of job.

mod fed;
mod flow;
mod launch;
mod pairs;
mod rows;
mod sample_sort;
mod sent;
mod sweep;
mod tournament;

use crate::{Bag, BagRecords, Input, Selection, Task};
use anyhow::Result;
pub use fed::{Fed, Feed};
pub use flow::{Chunk, Ending, Flow, FlowJob, Given, Layout, MapReducePlan, PartFiles, Placed, Start};
pub use flow::{Returned, sub_net_bag, with_relays};
use gleaner_core::{Block, Encoded, OutputUse, Work};
use gleaner_kernels::{Check, Collation, Procedure};
pub use launch::{Launch, Shipment, Shipped};
pub use pairs::{Pairs, pair};
pub use sample_sort::SampleSort;
pub use sent::{SENT_MARKING_BYTES_MAX, open_sent};
use serde::{Deserialize, Serialize};
pub use sweep::Sweep;
pub use tournament::Tournament;

/// Stored with each job, so variants are only ever added at the end.
#[derive(Serialize, Deserialize)]
pub enum Builtin {
    SampleSort(SampleSort),
    Tournament(Tournament),
    Sweep(Sweep),
    Pairs(Pairs),
    Fed(Fed),
    Flow(Flow),
}

/// The [`crate::OpenBag`] of the built-in bags.
pub fn open(description: &Encoded, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
    description.decode::<Builtin>()?.open(inputs, records)
}

impl Builtin {
    fn open(self, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
        match self {
            Self::SampleSort(plan) => plan.open(inputs, records),
            Self::Tournament(plan) => plan.open(inputs, records),
            Self::Sweep(plan) => plan.open(inputs, records),
            Self::Pairs(plan) => plan.open(inputs, records),
            Self::Fed(plan) => plan.open(inputs, records),
            Self::Flow(plan) => plan.open(inputs, records),
        }
    }
}

/// A sort or a merge: it uses up its inputs, and its outputs are checked.
fn sorting_task(procedure: &Procedure, collation: &Collation, inputs: Vec<Selection>, outputs: Vec<OutputUse>) -> Task {
    Task {
        work: Work::Builtin(Encoded::new(procedure)),
        inputs: inputs.into_iter().map(|selection| Input { selections: vec![selection], last_use: true }).collect(),
        outputs,
        check: Some(Encoded::new(&Check::SortedPermutation(collation.clone()))),
        kind: 0,
    }
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
