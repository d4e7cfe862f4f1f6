//! A MapReduce job that stands alone: its chunks, as the tokens of MapReduce's net.

use crate::Outline;
use crate::bags::counted;
use anyhow::{Result, ensure};
use gleaner_core::{Block, Codec};
use gleaner_flow::{File, Value};
use gleaner_mapreduce::Source;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct MapReducePlan {
    pub chunks: Vec<Chunk>,
    /// Lines from all over the input.
    pub sample: File,
    pub partitions: u32,
    pub fan_in: u32,
    /// For the submitter. Without it, the parts are joined.
    pub part_files: Option<PartFiles>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PartFiles {
    /// Empty, or with its dot.
    pub extension: String,
    /// Whether an empty part gets no file.
    pub is_lazy: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Chunk {
    pub data: File,
    pub sources: Vec<Source>,
    /// Its map decompresses it.
    pub codec: Codec,
}

/// How a job's work is divided.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub chunk_bytes: u64,
    /// For a job inside a workflow. Without it, there is a partition for each chunk.
    pub partitions: Option<u32>,
    pub is_ordered: bool,
    /// How many chunks may be on their way to a map, and how many reduces may run.
    pub slots: u32,
}

impl MapReducePlan {
    pub(super) fn tokens(&self, layout: &Layout) -> Result<Vec<(String, Value)>> {
        ensure!(self.partitions as usize <= Block::SECTIONS_MAX, "there are too many partitions");
        ensure!(self.fan_in >= 2 && layout.slots > 0, "there are too few slots");
        let number = |number: u32| Value::Int(number.into());
        let settings = [
            ("chunks", Value::Int(self.chunks.len() as i64)),
            ("partitions", number(self.partitions)),
            ("ordered", layout.is_ordered.into()),
            ("fan_in", number(self.fan_in)),
            ("read_slots", number(layout.slots)),
            ("reduce_slots", number(layout.slots)),
            ("sample", self.sample.clone().into()),
        ];
        let chunks =
            self.chunks.iter().enumerate().map(|(index, chunk)| ("chunk", chunk_token(index, chunk.data.clone(), 0)));
        Ok(settings.into_iter().chain(chunks).map(|(name, value)| (name.to_owned(), value)).collect())
    }

    pub(super) fn outline(&self, made: u64) -> Outline {
        let (maps, reduces) = (self.chunks.len() as u64, u64::from(self.partitions));
        Outline {
            plan: format!("mapreduce: {} and {}", counted(maps, "map"), counted(reduces, "reduce")),
            tasks: made.max(maps + reduces),
            result_parts: Some(if reduces == 0 { maps } else { reduces } as u32),
        }
    }
}

/// `offset` is where the chunk starts in the file that it is named after.
pub fn chunk_token(index: usize, data: File, offset: u64) -> Value {
    Value::map([("index", Value::Int(index as i64)), ("data", data.into()), ("offset", Value::Int(offset as i64))])
}
