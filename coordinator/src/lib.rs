//! Run your own bag of tasks or MapReduce job on this machine's cores, or on the Gleaner grid that you are logged in to.
//!
//! Implement the four procedures of [`Bag`], and call [`run`] first thing in `main`.
//! Or implement [`MapReduce`], and call [`map_reduce`].
//!
//! ```
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize, Deserialize)]
//! struct SumOfSquares {
//!     next: u64,
//!     sum: u64,
//! }
//!
//! impl gleaner::Bag for SumOfSquares {
//!     type Task = u64;
//!     type Output = u64;
//!
//!     fn has_task(&self) -> bool {
//!         self.next <= 10
//!     }
//!
//!     fn make_task(&mut self) -> u64 {
//!         self.next += 1;
//!         self.next - 1
//!     }
//!
//!     fn process(number: &u64) -> u64 {
//!         number * number
//!     }
//!
//!     fn accept(&mut self, _number: u64, square: u64) {
//!         self.sum += square;
//!     }
//! }
//!
//! let bag = gleaner::run_here(SumOfSquares { next: 1, sum: 0 })?;
//! assert_eq!(bag.sum, 385);
//! # anyhow::Ok(())
//! ```

mod budget;
mod clock;
mod commands;
mod cores;
mod delivery;
mod driver;
mod embedded;
mod files;
mod fingerprint;
mod html_report;
mod interrupt;
mod map_reduce_plan;
#[warn(missing_docs)]
mod own_bag;
#[warn(missing_docs)]
mod own_map_reduce;
mod planned;
mod programs;
mod progress;
mod relay;
mod server;
#[doc(hidden)]
pub mod site;
mod sort_plan;
mod submit;

pub use gleaner_core::Counters;
pub use gleaner_mapreduce::{
    Combine, Compare, Emitter, Line, Lines, MapReduce, Output, Partition, Separators, Span, Values, hash_partition,
};
pub use own_bag::{Bag, run, run_here};
pub use own_map_reduce::map_reduce;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

/// The `gleaner` program.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    let outcome = run_command(std::env::args_os().collect());
    gleaner_core::exit_status("gleaner", outcome.map_err(|error| gleaner_doctor::refer_to_doctor("gleaner", error)))
}

fn run_command(arguments: Vec<OsString>) -> anyhow::Result<()> {
    match commands::Cli::read(arguments).and_then(commands::Cli::run) {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            interrupt::say_farewell();
            Ok(())
        }
        outcome => outcome,
    }
}
