//! Whole jobs on real processes, from the command line to the part files.
#![cfg(unix)]

mod command_line;
mod failures;
mod hadoop;
mod protocol;
mod rig;
