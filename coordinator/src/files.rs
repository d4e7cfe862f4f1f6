//! Users' files: reading inputs, and writing an output that appears whole or not at all.

mod hideout;
mod input;
mod output;
mod read_ahead;
mod staged;
mod staged_folder;

pub use input::{InputFiles, list_files, read_files, read_inputs, read_raw, standard_input_file};
pub use output::{Output, is_standard_stream};
pub use read_ahead::read_ahead;
pub use staged::resolved;
pub use staged_folder::StagedFolder;
