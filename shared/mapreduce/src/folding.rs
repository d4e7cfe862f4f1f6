//! Writing sorted pairs as runs, with the values of each key folded into one if the job combines.

use crate::runs::{RunWriter, is_same_key};
use crate::{MapReduce, value};
use anyhow::Result;
use std::io::Write;

pub struct FoldingWriter<'a, J: MapReduce> {
    job: &'a J,
    /// No key comes twice.
    is_folded: bool,
    writer: RunWriter<'a>,
    /// The run of the key in hand, if there is one.
    run: Option<u32>,
    key: Vec<u8>,
    /// The first value, which is decoded only if another follows.
    encoded: Vec<u8>,
    total: Option<J::Value>,
}

impl<'a, J: MapReduce> FoldingWriter<'a, J> {
    pub fn new(job: &'a J, is_folded: bool, output: &'a mut dyn Write) -> Self {
        let writer = RunWriter::new(output);
        Self { job, is_folded, writer, run: None, key: Vec::new(), encoded: Vec::new(), total: None }
    }

    #[inline]
    pub fn push(&mut self, run: u32, key: &[u8], value: &[u8]) -> Result<()> {
        let Some(combine) = J::COMBINE.filter(|_| !self.is_folded) else { return self.writer.push(run, key, value) };
        if self.run.is_some() && is_same_key(&self.key, key) {
            let total = match &mut self.total {
                Some(total) => total,
                none => none.insert(value::decode(&self.encoded)?),
            };
            combine(self.job, total, value::decode(value)?);
            return Ok(());
        }
        self.write_key_in_hand()?;
        self.run = Some(run);
        key.clone_into(&mut self.key);
        value.clone_into(&mut self.encoded);
        Ok(())
    }

    /// Gives the lengths of this many runs.
    pub fn finish(mut self, runs: u32) -> Result<Vec<u64>> {
        self.write_key_in_hand()?;
        self.writer.finish(runs)
    }

    #[inline]
    fn write_key_in_hand(&mut self) -> Result<()> {
        if let Some(total) = self.total.take() {
            value::encode(&total, &mut self.encoded)?;
        }
        self.run.map_or(Ok(()), |run| self.writer.push(run, &self.key, &self.encoded))
    }
}
