//! `gleaner`: runs jobs, and coordinates a grid.

mod budget;
mod clock;
mod commands;
mod embedded;
mod files;
mod interrupt;
mod progress;
mod server;
mod sort_plan;
mod submit;

use clap::Parser;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

fn main() -> ExitCode {
    match commands::Cli::parse().run() {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        outcome => gleaner_core::exit_status("gleaner", outcome),
    }
}
