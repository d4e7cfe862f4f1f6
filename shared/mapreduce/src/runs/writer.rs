//! Writing runs, one after another.

use super::format::{HEADER_BYTES_MAX, Trailer, write_header};
use crate::output::WRITE_BYTES;
use anyhow::Result;
use std::io::{BufWriter, Write};

pub struct RunWriter<'a> {
    output: BufWriter<&'a mut dyn Write>,
    /// The lengths of the runs that have ended.
    run_bytes: Vec<u64>,
    open: Trailer,
}

impl<'a> RunWriter<'a> {
    pub fn new(output: &'a mut dyn Write) -> Self {
        Self { output: BufWriter::with_capacity(WRITE_BYTES, output), run_bytes: Vec::new(), open: Trailer::default() }
    }

    /// Pairs must come in order of run, and then of key.
    #[inline]
    pub fn push(&mut self, run: u32, key: &[u8], value: &[u8]) -> Result<()> {
        while self.run_bytes.len() < run as usize {
            self.end_run()?;
        }
        let mut header = [0; HEADER_BYTES_MAX];
        let header_bytes = write_header(key.len(), value.len(), &mut header);
        self.output.write_all(&header[..header_bytes])?;
        self.output.write_all(key)?;
        self.output.write_all(value)?;
        self.open.pair_bytes += (header_bytes + key.len() + value.len()) as u64;
        self.open.record_bytes_max = self.open.record_bytes_max.max((key.len() + value.len()) as u32);
        Ok(())
    }

    /// Gives the lengths of this many runs, of which those without pairs are empty.
    pub fn finish(mut self, runs: u32) -> Result<Vec<u64>> {
        while self.run_bytes.len() < runs as usize {
            self.end_run()?;
        }
        self.output.flush()?;
        Ok(self.run_bytes)
    }

    fn end_run(&mut self) -> Result<()> {
        let trailer = std::mem::take(&mut self.open);
        if trailer.pair_bytes == 0 {
            self.run_bytes.push(0);
            return Ok(());
        }
        self.run_bytes.push(trailer.pair_bytes + Trailer::BYTES);
        Ok(self.output.write_all(&trailer.to_bytes())?)
    }
}
