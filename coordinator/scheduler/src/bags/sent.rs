//! The limits on a bag that comes from someone else. A short description must not make a task that fills the memory.

use super::{Builtin, Launch, Shipment, Shipped, Start};
use crate::{Bag, BagRecords};
use anyhow::{Result, bail, ensure};
use gleaner_core::units::MIB;
use gleaner_core::{Block, Encoded, encode};

/// A coordinator holds the tokens of many jobs at once, and stores each.
pub const SENT_MARKING_BYTES_MAX: u64 = 256 * MIB;
/// Of a task's command, variables and files' names. No system starts a command that is half as long.
const TASK_BYTES_MAX: u64 = 8 * MIB;
const COLUMNS_MAX: usize = 100_000;
/// Of all shipments, each counted as often as it is named.
const SHIPPED_BLOCKS_MAX: u64 = 10_000_000;
/// Of the shipments that one task gets.
const TASKS_BLOCKS_MAX: u64 = 200_000;

/// Like [`super::open`], within a grid's limits.
pub fn open_sent(description: &Encoded, inputs: &[Block], records: &BagRecords) -> Result<Box<dyn Bag>> {
    let plan = description.decode()?;
    match &plan {
        Builtin::Sweep(sweep) => {
            ensure!(sweep.parameters.columns().len() <= COLUMNS_MAX, "a table has at most {COLUMNS_MAX} columns");
            check_launch(&sweep.launch, &sweep.files, sweep.parameters.value_bytes_max())?
        }
        Builtin::Pairs(pairs) => {
            let longest_name = pairs.files.iter().flat_map(|file| &file.names).map(String::len).max();
            check_launch(&pairs.launch, &pairs.files, longest_name.unwrap_or(0) as u64)?
        }
        Builtin::Fed(fed) => check_launch(&fed.launch, &[], 0)?,
        Builtin::Flow(flow) => {
            check_shipments(&flow.shipments, &[])?;
            ensure!(!matches!(flow.start, Start::SubNet { .. }), "only a relay runs a sub-net by itself");
            // MapReduce's own net has a few tokens for each chunk.
            let is_bounded =
                flow.limits.marking_bytes <= SENT_MARKING_BYTES_MAX || matches!(flow.start, Start::MapReduce(_));
            ensure!(is_bounded, "on a grid, a net's tokens take at most 256 MiB");
        }
        Builtin::SampleSort(sort) => {
            ensure!(sort.buckets_of_one_key.len() <= sort.buckets as usize, "there are more keys than buckets")
        }
        Builtin::Tournament(_) => {}
    }
    plan.open(inputs, records)
}

fn check_launch(launch: &Launch, own_files: &[Shipment], value_bytes: u64) -> Result<()> {
    let templates = launch.environment.iter().map(|(_, value)| value).chain([&launch.command]);
    let filled =
        templates.fold(value_bytes, |sum, template| sum.saturating_add(template.expanded_bytes_max(value_bytes)));
    ensure!(
        filled.saturating_add(encode(launch).len() as u64) <= TASK_BYTES_MAX,
        "a task's command and variables may take more than 8 MiB; pass long values in files"
    );
    check_shipments(&launch.shipments, own_files)
}

fn check_shipments(shared: &[Shipment], own: &[Shipment]) -> Result<()> {
    let blocks = |shipment: &Shipment| match &shipment.content {
        Shipped::Uploaded { inputs, .. } => Ok(inputs.end.saturating_sub(inputs.start).min(SHIPPED_BLOCKS_MAX)),
        Shipped::Local(_) => bail!("a grid's job cannot name a file that it has not uploaded"),
    };
    let shared: u64 = shared.iter().map(blocks).sum::<Result<_>>()?;
    let own: Vec<u64> = own.iter().map(blocks).collect::<Result<_>>()?;
    ensure!(
        shared + own.iter().max().unwrap_or(&0) <= TASKS_BLOCKS_MAX && own.iter().sum::<u64>() <= SHIPPED_BLOCKS_MAX,
        "a task gets at most {TASKS_BLOCKS_MAX} blocks of files, and a job {SHIPPED_BLOCKS_MAX}"
    );
    Ok(())
}
