//! A sample sort, as the steps of MapReduce's net. Its runs are buckets, which are sorted only at the end.

use crate::CoreMemory;
use anyhow::{Result, bail};
use gleaner_core::{Data, Sink, decode, encode};
use gleaner_kernels::{Collation, Procedure, Splitters};
use gleaner_mapreduce::{Made, Step};

pub fn perform(
    collation: &Collation,
    step: &Step,
    inputs: &[Data],
    output: &mut dyn Sink,
    memory: &mut CoreMemory,
) -> Result<Made> {
    let section_bytes = match (step, inputs) {
        (Step::Sample { partitions }, [text]) => {
            let splitters = encode(&Splitters::choose(collation, text, *partitions, memory.bytes)?);
            output.write_all(&splitters)?;
            vec![splitters.len() as u64]
        }
        (Step::Map { partitions, .. }, [chunk, splitters]) if !splitters.is_empty() => {
            let partition = Procedure::Partition(collation.clone(), decode(&splitters.read(0..splitters.len())?)?);
            let mut buckets = partition.run(std::slice::from_ref(chunk), &mut [output], memory.workspace()?)?.concat();
            buckets.resize(*partitions as usize, 0);
            buckets
        }
        (Step::Map { .. } | Step::Merge, [records, ..]) => {
            records.write_to(output)?;
            vec![records.len()]
        }
        (Step::Reduce { .. }, _) => {
            Procedure::Sort(collation.clone()).run(inputs, &mut [output], memory.workspace()?)?.concat()
        }
        _ => bail!("the task has the wrong number of inputs"),
    };
    Ok(Made { section_bytes, ..Made::default() })
}
