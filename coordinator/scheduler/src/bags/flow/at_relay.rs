//! A sub-net as a job of the relay that it was handed to.

use super::{Flow, Start, files};
use crate::LatePart;
use crate::bags::{Builtin, Shipped};
use anyhow::{Context, Error, Result, bail, ensure};
use gleaner_core::{Block, Encoded, TaskInput, encode};
use gleaner_flow::{BlockName, Extent, File, Run, encode_handed};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::Range;

/// The first part of such a job's result. The others, joined, are the task's first output.
#[derive(Serialize, Deserialize)]
pub struct Returned {
    /// The text of the task's answer.
    pub tokens: Vec<u8>,
    pub section_bytes: Vec<u64>,
}

/// The bag that does a task's [`gleaner_core::Work::SubNet`], in a job that has an input for each of the task's pieces.
pub fn sub_net_bag(work: &Encoded, inputs: &[TaskInput]) -> Result<Encoded> {
    let mut flow: Flow = work.decode()?;
    let Start::SubNet { call, .. } = &mut flow.start else { bail!("the task is not a sub-net") };
    let mut end = 0;
    let next_range = |input: &TaskInput| {
        end += input.pieces.len() as u64;
        end - input.pieces.len() as u64..end
    };
    let ranges: Vec<Range<u64>> = inputs.iter().map(next_range).collect();
    // Opening the bag refuses a file or a shipment that has lost its content here.
    let blocks_of = |input: u64| ranges.get(input as usize).cloned().unwrap_or_default();
    let mut in_blocks = |file: &File| {
        let blocks = file.extents.iter().flat_map(|extent| match extent.block {
            BlockName::JobInput(input) => blocks_of(input),
            BlockName::Output(_) => 0..0,
        });
        let extents = blocks.map(|block| Extent { block: BlockName::JobInput(block), section: 0 }).collect();
        File { extents, ..file.clone() }
    };
    call.values_mut().for_each(|value| value.replace_files(&mut in_blocks));
    for shipment in &mut flow.shipments {
        let Shipped::Uploaded { inputs, .. } = &mut shipment.content else { bail!("a shipped file was not sent") };
        *inputs = blocks_of(inputs.start);
    }
    Ok(Encoded::new(&Builtin::Flow(flow)))
}

/// A file is sent once however many tokens name it. The first section is empty, since a block needs one.
pub fn conclude(run: &Run) -> Result<Vec<LatePart>> {
    let (mut section_bytes, mut extents, mut known) = (vec![0], Vec::new(), HashMap::new());
    let mut as_section = |file: &File| {
        let section = *known.entry(file.extents.clone()).or_insert_with(|| {
            extents.extend(&file.extents);
            section_bytes.push(file.bytes);
            section_bytes.len() as u32 - 1
        });
        File { extents: vec![Extent { block: BlockName::Output(0), section }], ..file.clone() }
    };
    let mut places = run.outputs();
    places.iter_mut().flatten().for_each(|token| token.replace_files(&mut as_section));
    let files_max = Block::SECTIONS_MAX - 1;
    ensure!(section_bytes.len() <= Block::SECTIONS_MAX, "a sub-net on a relay gives at most {files_max} files");
    let tokens = encode_handed(&places, "outputs").map_err(Error::msg).context("cannot return the result")?;
    let contents = files::select(extents).into_iter().map(LatePart::Sections);
    Ok([LatePart::Bytes(encode(&Returned { tokens, section_bytes }))].into_iter().chain(contents).collect())
}
