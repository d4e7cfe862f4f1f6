//! Gleaner's programs, run as users run them.

mod bad_input;
mod embedded;
mod faults;
mod grid_jobs;
mod membership;
mod own_bag;
mod protocol;
mod sweep_faults;
mod sweeps;
