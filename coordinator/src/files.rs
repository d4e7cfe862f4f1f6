//! Users' files: reading inputs, and writing an output that appears whole or not at all.

mod codec;
mod input;
mod output;
mod staged;

pub use codec::Codec;
pub use input::{InputFiles, list_files, read_inputs};
pub use output::{Output, is_standard_stream};
