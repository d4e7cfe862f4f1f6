//! Data taken a few whole records at a time.

use crate::Format;
use anyhow::Result;
use gleaner_core::Data;

pub struct Batches {
    format: Format,
    data: Data,
    position: u64,
    batch_bytes: u64,
}

impl Batches {
    /// A batch ends with the record that takes it to `batch_bytes`.
    pub fn new(format: Format, data: Data, batch_bytes: u64) -> Self {
        Self { format, data, position: 0, batch_bytes: batch_bytes.max(1) }
    }

    pub fn next_batch(&mut self) -> Result<Option<Data>> {
        let start = self.position;
        self.position = self.format.next_boundary(&self.data, start + self.batch_bytes)?;
        Ok((self.position > start).then(|| self.data.slice(start..self.position)))
    }

    pub fn into_vec(mut self) -> Result<Vec<Data>> {
        std::iter::from_fn(|| self.next_batch().transpose()).collect()
    }
}
