//! Hadoop Streaming's settings and protocol.

#[cfg(feature = "arguments")]
mod command_line;
mod programs;

#[cfg(feature = "arguments")]
pub use command_line::{Invocation, StreamingArgs, respell};
pub use programs::{Exit, ProgramFailed, Programs};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Streaming {}
