//! How a task runs the user's programs.

use anyhow::Result;
use std::io::Write;

pub trait Programs {
    /// Runs a program to its end in the task's folder. `stdin` is called first, and writes to a file that becomes its standard input.
    /// A non-zero exit is `Ok(Exit { failure: Some(text), status: Some(n) })`. Standard error is also kept as the task's log.
    fn run(
        &mut self,
        command: &[String],
        environment: &[(String, String)],
        stdin: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
        stdout: &mut dyn Write,
        stderr: &mut dyn Write,
    ) -> Result<Exit>;
}

#[derive(Debug, Default)]
pub struct Exit {
    pub failure: Option<String>,
    pub status: Option<i32>,
}

/// The error of a step whose program failed, which may be worth another attempt.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ProgramFailed {
    /// Names the program's role and its command.
    pub cause: String,
    pub status: Option<i32>,
}
