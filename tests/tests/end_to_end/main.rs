//! Gleaner's programs, run as users run them.

mod bad_input;
mod embedded;
mod faults;
mod grid_jobs;
mod membership;
mod protocol;
