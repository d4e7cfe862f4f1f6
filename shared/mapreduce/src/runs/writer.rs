//! Writing runs, one after another.

use super::format::{HEADER_BYTES_MAX, Trailer, write_header};
use crate::staging::Staging;
use anyhow::Result;
use std::io::Write;

pub struct RunWriter<'a> {
    output: Staging<'a>,
    /// The lengths of the runs that have ended.
    run_bytes: Vec<u64>,
    run_start: u64,
    record_bytes_max: usize,
}

impl<'a> RunWriter<'a> {
    pub fn new(output: &'a mut dyn Write) -> Self {
        Self { output: Staging::new(output), run_bytes: Vec::new(), run_start: 0, record_bytes_max: 0 }
    }

    /// Pairs must come in order of run, and then of key.
    #[inline]
    pub fn push(&mut self, run: u32, key: &[u8], value: &[u8]) -> Result<()> {
        self.end_runs_before(run)?;
        let mut header = [0; HEADER_BYTES_MAX];
        let header_bytes = write_header(key.len(), value.len(), &mut header);
        self.output.write(&header[..header_bytes])?;
        self.output.write(key)?;
        self.output.write(value)?;
        self.record_bytes_max = self.record_bytes_max.max(key.len() + value.len());
        Ok(())
    }

    /// Gives the lengths of this many runs, of which those without pairs are empty.
    pub fn finish(mut self, runs: u32) -> Result<Vec<u64>> {
        self.end_runs_before(runs)?;
        self.output.flush()?;
        Ok(self.run_bytes)
    }

    #[inline]
    fn end_runs_before(&mut self, run: u32) -> Result<()> {
        (self.run_bytes.len()..run as usize).try_for_each(|_| self.end_run())
    }

    #[cold]
    fn end_run(&mut self) -> Result<()> {
        let pair_bytes = self.output.position() - self.run_start;
        if pair_bytes > 0 {
            let record_bytes_max = std::mem::take(&mut self.record_bytes_max).try_into()?;
            self.output.write(&Trailer { pair_bytes, record_bytes_max }.to_bytes())?;
        }
        self.run_bytes.push(self.output.position() - self.run_start);
        self.run_start = self.output.position();
        Ok(())
    }
}
