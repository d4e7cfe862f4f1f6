//! Turning text into a MapReduce job: how large its chunks are, and how many partitions and slots it has.

use crate::budget::Budget;
use crate::files::{InputFiles, list_files, read_files};
use crate::planned::{PlannedJob, UPLOAD_BYTES, Venue};
use crate::programs::Shipper;
use anyhow::Result;
use gleaner_core::units::MIB;
use gleaner_core::{Codec, Data, Encoded, Needs, Rules};
use gleaner_flow::Limits;
use gleaner_kernels::Format;
use gleaner_mapreduce::{Sizes, Source};
use gleaner_scheduler::bags::{Builtin, Chunk, Flow, FlowJob, Layout, MapReducePlan, PartFiles, Start};
use gleaner_steps::{Computation, cut_lines, sample_lines};
use std::path::PathBuf;

/// Enough for the cores of a large grid. There each worker bounds its own memory.
const GRID_SLOTS: u32 = 1024;
/// A reduce reads this many runs in one pass, each through a buffer of its own.
const FAN_IN: u32 = 256;
/// The shipped net's tokens are bounded by its chunks and slots.
const NO_LIMITS: Limits = Limits { marking_bytes: u64::MAX, firings: u64::MAX };

/// A job whose map takes any lines, from any number of files at once.
pub struct LinesJob {
    pub job: FlowJob,
    pub combines: bool,
}

impl LinesJob {
    pub fn new(computation: Computation, is_ordered: bool, combines: bool, venue: Venue, budget: &Budget) -> Self {
        let layout = Layout { is_ordered, ..layout(venue, budget) };
        Self {
            job: FlowJob { computation, program: None, needs: Needs::default(), retries: None, timeout: None, layout },
            combines,
        }
    }

    pub fn plan(
        self,
        name: String,
        inputs: &[PathBuf],
        mut shipper: Shipper,
        budget: &Budget,
    ) -> Result<(PlannedJob, InputFiles)> {
        let files = read_files(list_files(inputs)?, Format::Lines, budget, &mut shipper.files)?;
        let text: Data = files.iter().map(|(_, data)| data.clone()).collect();
        let Sizes { chunk_bytes, partitions, sample_bytes } = match shipper.venue {
            Venue::Embedded => {
                gleaner_mapreduce::sizes(text.len(), budget.threads.into(), budget.bytes_per_thread(), self.combines)
            }
            Venue::Grid => Sizes {
                chunk_bytes: (text.len() / 16).clamp(MIB, 2 * UPLOAD_BYTES),
                partitions: text.len().div_ceil(2 * UPLOAD_BYTES).clamp(1, GRID_SLOTS.into()) as u32,
                sample_bytes: 4 * MIB,
            },
        };
        let needs_sample = partitions > 1 && self.job.layout.is_ordered;
        let sample = if needs_sample { sample_lines(&text, sample_bytes)? } else { Data::default() };

        let (mut files, mut offset) = (files.iter().filter(|(_, data)| !data.is_empty()).peekable(), 0);
        let with_sources = |chunk: Data| {
            let (mut sources, mut left) = (Vec::new(), chunk.len());
            while let Some((path, data)) = files.peek().filter(|_| left > 0) {
                let bytes = left.min(data.len() - offset);
                sources.push(Source { name: path.display().to_string(), offset, bytes });
                (left, offset) = (left - bytes, (offset + bytes) % data.len());
                files.next_if(|_| offset == 0);
            }
            (chunk, sources, Codec::Plain)
        };
        let chunks = cut_lines(text, chunk_bytes)?.into_iter().map(with_sources).collect();
        Ok(planned(name, self.job, Shuffle { chunks, sample, partitions, part_files: None }, shipper))
    }
}

pub struct Shuffle {
    pub chunks: Vec<(Data, Vec<Source>, Codec)>,
    pub sample: Data,
    pub partitions: u32,
    pub part_files: Option<PartFiles>,
}

/// Twice as many slots as cores, so that a chunk is on its way while another is mapped.
pub fn layout(venue: Venue, budget: &Budget) -> Layout {
    let slots = if venue == Venue::Grid { GRID_SLOTS } else { 2 * u32::from(budget.threads) };
    Layout { chunk_bytes: UPLOAD_BYTES, partitions: None, is_ordered: false, slots }
}

pub fn planned(name: String, job: FlowJob, shuffle: Shuffle, mut shipper: Shipper) -> (PlannedJob, InputFiles) {
    let Shuffle { chunks, sample, partitions, part_files } = shuffle;
    let sample = shipper.file_token("sample".into(), sample, false);
    let chunk =
        |(data, sources, codec)| Chunk { data: shipper.file_token("chunk".into(), data, false), sources, codec };
    let chunks = chunks.into_iter().map(chunk).collect();
    let fan_in = std::env::var("GLEANER_FAN_IN")
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or(FAN_IN.max(job.layout.slots / 2));
    let flow = Flow {
        start: Start::MapReduce(MapReducePlan { chunks, sample, partitions, fan_in, part_files }),
        limits: NO_LIMITS,
        shipments: shipper.shipments(),
        actions: Vec::new(),
        jobs: vec![job],
        timeout: None,
    };
    shipper.into_job(name, Encoded::new(&Builtin::Flow(flow)), Rules::default())
}
