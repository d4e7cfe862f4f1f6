//! Runs another program quietly, and shows its last words if it fails.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use gleaner_core::bad_input;

const LINES_SHOWN: usize = 15;

pub fn run(mut command: Command, failure: &str) -> Result<()> {
    let program = command.get_program().display().to_string();
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    // The command holds the pipe open, and the read below would never end.
    drop(command);
    let mut output = Vec::new();
    reader.read_to_end(&mut output)?;
    if child.wait()?.success() {
        return Ok(());
    }
    let output = String::from_utf8_lossy(&output);
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let last_lines = lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n  ");
    Err(bad_input!("{failure}. Its last lines were:\n  {last_lines}"))
}
