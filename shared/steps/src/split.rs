//! The first task of a job inside a workflow, whose files no submitter has cut up.

use crate::{cut_lines, sample_lines};
use anyhow::{Context, Result, ensure};
use gleaner_core::units::MIB;
use gleaner_core::{Answer, Block, Codec, Data, Pager, Sink, Urgency};
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;

const SAMPLE_BYTES: u64 = MIB;

/// From one input for each file, to a sample and then a section for each chunk, which the answer names.
#[derive(Serialize, Deserialize)]
pub struct Split {
    /// Their endings say which are compressed.
    pub names: Vec<String>,
    pub chunk_bytes: u64,
}

impl Split {
    pub(crate) fn perform(&self, inputs: &[Data], output: &mut dyn Sink, pager: &Pager) -> Result<(Vec<u64>, Answer)> {
        let (mut chunks, mut files) = (Vec::new(), Vec::new());
        for (name, input) in self.names.iter().zip(inputs) {
            let text = lines_of(name, Codec::of(Path::new(name)), input.clone(), pager)?;
            chunks.extend(cut_lines(text, self.chunk_bytes)?);
            files.resize(chunks.len(), (name.clone(), false));
        }
        let limit = Block::SECTIONS_MAX - 1;
        ensure!(chunks.len() <= limit, "a job inside a workflow takes at most {limit} files, or chunks of files");
        chunks.insert(0, sample_lines(&chunks.iter().cloned().collect(), SAMPLE_BYTES)?);
        chunks.iter().try_for_each(|section| section.write_to(output))?;
        Ok((chunks.iter().map(Data::len).collect(), Answer { files, ..Answer::default() }))
    }
}

pub(crate) fn lines_of(name: &str, codec: Codec, mut data: Data, pager: &Pager) -> Result<Data> {
    if codec != Codec::Plain {
        let mut pages = io::BufWriter::with_capacity(MIB as usize, pager.writer(data.len(), Urgency::Later));
        io::copy(&mut codec.decoder(data.into_reader())?, &mut pages)
            .with_context(|| format!("cannot decompress {name}"))?;
        data = pages.into_inner().map_err(io::IntoInnerError::into_error)?.finish();
    }
    data.end_line()?;
    Ok(data)
}
