//! Cutting text into chunks, and taking a sample of it. Both keep lines whole.

use anyhow::Result;
use gleaner_core::Data;
use gleaner_kernels::{Batches, Format};

const PROBE_BYTES: u64 = 4 << 10;

/// The chunks are of about equal size, so that the last is no straggler and no crumb.
pub fn cut_lines(text: Data, chunk_bytes_max: u64) -> Result<Vec<Data>> {
    let chunk_bytes = text.len().div_ceil(text.len().div_ceil(chunk_bytes_max.max(1)).max(1));
    Batches::new(Format::Lines, text, chunk_bytes).into_vec()
}

/// About this many bytes, from evenly spread places. A line that is longer than a probe is cut short.
pub fn sample_lines(text: &Data, bytes: u64) -> Result<Data> {
    if text.len() <= bytes.max(PROBE_BYTES) {
        return Ok(text.clone());
    }
    let (probes, mut sample) = (bytes.div_ceil(PROBE_BYTES), Vec::new());
    for probe in 0..probes {
        let start = (text.len() - PROBE_BYTES) / probes * probe;
        let window = text.read(start..start + PROBE_BYTES)?;
        let is_line_end = |byte: &u8| *byte == b'\n';
        match (window.iter().position(is_line_end), window.iter().rposition(is_line_end)) {
            (Some(first), Some(last)) if first < last => sample.extend(&window[first + 1..=last]),
            (first, _) => sample.extend(window[first.map_or(0, |first| first + 1)..].iter().chain(b"\n")),
        }
    }
    Ok(sample.into())
}
