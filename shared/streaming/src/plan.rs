//! What a job's settings mean to its tasks.

use crate::Streaming;
use crate::input::Input;
use crate::lines::Fields;
use crate::names::*;
use crate::part::{PartFormat, codec};
use crate::shuffle::Shuffle;
use anyhow::Result;

pub struct Plan<'a> {
    pub job: &'a Streaming,
    pub input: Input<'a>,
    pub map_output: Fields<'a>,
    pub combine_output: Fields<'a>,
    pub shuffle: Shuffle,
    /// Stands between key and value for the combiner too.
    pub reduce_input_separator: &'a [u8],
    pub reduce_output: Fields<'a>,
    pub part: PartFormat<'a>,
    pub exit_is_failure: bool,
    pub reporter_prefix: &'a str,
}

impl<'a> Plan<'a> {
    pub fn new(job: &'a Streaming) -> Result<Self> {
        let settings = &job.settings;
        let fields = |separator, in_key| -> Result<Fields> {
            Ok(Fields { separator: settings.separator(separator), in_key: settings.number(in_key)?.unwrap_or(1) })
        };
        let map_output = fields(MAP_OUTPUT_SEPARATOR, MAP_KEY_FIELDS)?;
        let reduce_output = fields(REDUCE_OUTPUT_SEPARATOR, REDUCE_KEY_FIELDS)?;
        // Hadoop reads a combiner's lines as a reducer's, but leaves them in the part and the order of the mapper's
        // keys. Here they are dealt and sorted again, so a key of several fields has to stay whole.
        let keeps_keys = map_output.separator == reduce_output.separator;
        Ok(Self {
            job,
            input: Input::new(settings)?,
            map_output,
            combine_output: if keeps_keys { map_output } else { reduce_output },
            shuffle: Shuffle::new(job)?,
            reduce_input_separator: settings.separator(REDUCE_INPUT_SEPARATOR),
            reduce_output,
            part: PartFormat {
                separator: settings.separator(OUTPUT_SEPARATOR),
                codec: codec(settings)?,
                is_lazy: job.is_lazy,
            },
            exit_is_failure: settings.flag(EXIT_IS_FAILURE).unwrap_or(true),
            reporter_prefix: settings.get(REPORTER_PREFIX).unwrap_or("reporter:"),
        })
    }
}
