//! Turning a sort's input into a job: how large its chunks and buckets are, and who partitions.

use crate::budget::Budget;
use crate::planned::{PlannedJob, UPLOAD_BYTES, Venue};
use anyhow::Result;
use gleaner_core::units::{KIB, MIB};
use gleaner_core::{Data, Encoded, Rules};
use gleaner_kernels::{Batches, Collation, Format, Procedure, Splitters};
use gleaner_scheduler::bags::{Builtin, SampleSort, Tournament};

/// Below this, one core finishes before others could be of help.
const SINGLE_TASK_BYTES_MAX: u64 = 128 * KIB;
/// Larger buckets are preferred to more than this, because a chunk is dealt to all of them at once.
const BUCKETS_PREFERRED_MAX: u64 = 1024;
/// Larger chunks are preferred to more than this, because a bucket is gathered from all of them.
const CHUNKS_PREFERRED_MAX: u64 = 256;
/// Each section takes about an eighth of this to keep track of.
const MEMORY_BYTES_PER_SECTION: u64 = 512;

pub fn sample_sort(
    collation: Collation,
    input: Data,
    buckets: Option<u32>,
    venue: Venue,
    budget: &Budget,
) -> Result<PlannedJob> {
    let format = collation.format();
    let (chunk_bytes, planned_buckets) = sizes(format, input.len(), venue, budget);
    let buckets = buckets.unwrap_or(planned_buckets);
    let splitters = Splitters::choose(&collation, &input, buckets, budget.bytes_per_thread())?;
    let (buckets, buckets_of_one_key) = (splitters.buckets(), splitters.buckets_of_one_key(&collation));
    let partition = (buckets > 1).then_some(Procedure::Partition(collation.clone(), splitters));
    // On a grid the submitter partitions, so that the data crosses the workers' links only twice.
    let (partition, preparation) = match venue {
        Venue::Embedded => (partition.as_ref().map(Encoded::new), None),
        Venue::Grid => (None, partition),
    };
    let bag = Builtin::SampleSort(SampleSort { collation, buckets, partition, buckets_of_one_key });
    Ok(planned(bag, chunks(format, input, chunk_bytes)?, preparation))
}

pub fn tournament(collation: Collation, input: Data, block_count: u32) -> Result<PlannedJob> {
    let format = collation.format();
    let (mut inputs, mut blocks, mut start) = (Vec::new(), Vec::new(), 0);
    for block in 1..=block_count {
        let even_end = (u128::from(input.len()) * u128::from(block) / u128::from(block_count)) as u64;
        let end = format.next_boundary(&input, even_end.max(start))?;
        let first_input = inputs.len() as u64;
        inputs.extend(chunks(format, input.slice(start..end), UPLOAD_BYTES)?);
        blocks.push(first_input..inputs.len() as u64);
        start = end;
    }
    Ok(planned(Builtin::Tournament(Tournament { collation, blocks }), inputs, None))
}

fn planned(bag: Builtin, chunks: Vec<Data>, preparation: Option<Procedure>) -> PlannedJob {
    let inputs = chunks.into_iter().map(|chunk| vec![chunk]).collect();
    PlannedJob { name: "sort".into(), bag: Encoded::new(&bag), inputs, preparation, rules: Rules::default() }
}

/// The size of a chunk, and the number of buckets.
fn sizes(format: Format, input_bytes: u64, venue: Venue, budget: &Budget) -> (u64, u32) {
    let threads = u64::from(budget.threads);
    let (chunk_bytes, bucket_bytes, buckets_min, bucket_bytes_max) = match venue {
        // Sizes at which the work stays in the processor's caches.
        Venue::Embedded if format.is_number() => (16 * MIB, 8 * MIB, 4 * threads, budget.bytes_per_thread() / 2),
        Venue::Embedded => (4 * MIB, 3 * MIB, 4 * threads, budget.bytes_per_thread() / 4),
        // Sizes at which the cost of a task and of a section is lost in that of its transfer.
        Venue::Grid => (UPLOAD_BYTES, 32 * MIB, (input_bytes / MIB).min(64), 256 * MIB),
    };
    let chunk_bytes = match venue {
        Venue::Embedded => chunk_bytes.min(input_bytes / (4 * threads)),
        Venue::Grid => chunk_bytes,
    };
    let chunk_bytes = chunk_bytes
        .max(input_bytes / CHUNKS_PREFERRED_MAX.max(4 * threads))
        .max(SINGLE_TASK_BYTES_MAX)
        .min(Procedure::partition_bytes_max(format, budget.bytes_per_thread()));
    if input_bytes <= SINGLE_TASK_BYTES_MAX {
        return (chunk_bytes, 1);
    }
    let buckets = (input_bytes.div_ceil(bucket_bytes).min(BUCKETS_PREFERRED_MAX).max(buckets_min))
        .max(input_bytes.div_ceil(bucket_bytes_max))
        .min(budget.total_bytes / MEMORY_BYTES_PER_SECTION / input_bytes.div_ceil(chunk_bytes));
    (chunk_bytes, buckets.clamp(1, Splitters::BUCKETS_MAX.into()) as u32)
}

fn chunks(format: Format, input: Data, chunk_bytes: u64) -> Result<Vec<Data>> {
    Batches::new(format, input, chunk_bytes).into_vec()
}
