//! The memory that one core works in, kept from task to task so that it is faulted in once.

use crate::bytes::EncodedKeys;
use anyhow::{Context, Result};
use gleaner_core::units::{GIB, KIB};
use gleaner_core::{Buffer, Data, Pager, bad_input};
use gleaner_vector::Kernel;

/// Readable bytes past the last record, so that loads and copies can have a fixed width.
pub(crate) const PADDING_BYTES: usize = 128;

pub struct Workspace {
    pub(crate) kernel: Kernel,
    pub(crate) memory_bytes: usize,
    /// Holds the runs of a sort that does not fit in memory.
    pub(crate) pager: Pager,
    pub(crate) records: Reused,
    pub(crate) spare: Reused,
    pub(crate) offsets: Vec<u32>,
    pub(crate) keys: EncodedKeys,
}

impl Workspace {
    const MEMORY_BYTES_MIN: u64 = 256 * KIB;
    /// Offsets within a run have 32 bits.
    pub(crate) const MEMORY_BYTES_MAX: u64 = 2 * GIB;

    /// Uses the best kernel that this processor has, unless `GLEANER_KERNEL` names another.
    pub fn new(memory_bytes: u64, pager: Pager) -> Result<Self> {
        let available = Kernel::available();
        let kernel = match std::env::var("GLEANER_KERNEL") {
            Ok(name) => *available.iter().find(|kernel| kernel.name() == name).ok_or_else(|| {
                let names: Vec<_> = available.iter().map(|kernel| kernel.name()).collect();
                bad_input!("GLEANER_KERNEL is {name}, but this processor has only {}", names.join(", "))
            })?,
            Err(_) => available[0],
        };
        Ok(Self::with_kernel(kernel, memory_bytes, pager))
    }

    pub(crate) fn with_kernel(kernel: Kernel, memory_bytes: u64, pager: Pager) -> Self {
        let memory_bytes = memory_bytes.clamp(Self::MEMORY_BYTES_MIN, Self::MEMORY_BYTES_MAX) as usize;
        let (offsets, keys) = Default::default();
        Self { kernel, memory_bytes, pager, records: Reused(None), spare: Reused(None), offsets, keys }
    }
}

/// A buffer that only grows.
pub(crate) struct Reused(Option<Buffer>);

impl Reused {
    pub fn bytes(&mut self, length: usize) -> Result<&mut [u8]> {
        if self.0.as_ref().is_none_or(|buffer| buffer.len() < length) {
            self.0 = None;
            // Tasks of one job differ a little in size. Memory that is never touched costs nothing.
            let buffer = Buffer::new((length + length / 2).next_power_of_two());
            self.0 = Some(buffer.with_context(|| format!("cannot allocate {length} bytes; lower --memory"))?);
        }
        Ok(&mut self.0.as_mut().expect("just allocated")[..length])
    }

    pub fn words(&mut self, count: usize) -> Result<&mut [u64]> {
        Ok(bytemuck::cast_slice_mut(self.bytes(count * 8)?))
    }

    /// The data, followed by [`PADDING_BYTES`] of no meaning.
    pub fn load_padded(&mut self, data: &Data) -> Result<&mut [u8]> {
        let length = data.len() as usize;
        let bytes = self.bytes(length + PADDING_BYTES)?;
        data.read_at(0, &mut bytes[..length])?;
        Ok(bytes)
    }
}
