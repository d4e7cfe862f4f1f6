//! The files that tokens name, as blocks.

use crate::{Selection, Source};
use anyhow::{Result, ensure};
use gleaner_core::{Block, TaskId};
use gleaner_flow::{BlockName, Extent, File, Value};

/// Neighbours become one selection, so that a shuffle's tasks stay small.
pub fn select(extents: impl IntoIterator<Item = Extent>) -> Vec<Selection> {
    let mut selections: Vec<Selection> = Vec::new();
    for Extent { block, section } in extents {
        let (source, number) = match block {
            BlockName::JobInput(number) => (Source::JobInput, number),
            BlockName::Output(task) => (Source::Output(0), task),
        };
        match selections.last_mut() {
            Some(last) if (last.source, last.section, last.numbers.end) == (source, section, number) => {
                last.numbers.end += 1
            }
            _ => selections.push(Selection { source, numbers: number..number + 1, section }),
        }
    }
    selections
}

/// The section must exist.
pub fn output(task: TaskId, block: &Block, section: usize, name: &str) -> File {
    let extents = vec![Extent { block: BlockName::Output(task.0), section: section as u32 }];
    File { name: name.into(), bytes: block.section_bytes[section], is_executable: false, extents }
}

pub fn check_inputs(value: &Value, inputs: &[Block]) -> Result<()> {
    let bytes = |extent: &Extent| match extent.block {
        BlockName::JobInput(number) => Some(inputs.get(number as usize)?.piece(extent.section)?.bytes),
        BlockName::Output(_) => None,
    };
    let mut is_sound = true;
    value
        .for_each_file(&mut |file| is_sound &= file.extents.iter().map(bytes).sum::<Option<u64>>() == Some(file.bytes));
    ensure!(is_sound, "a file names a missing input");
    Ok(())
}
