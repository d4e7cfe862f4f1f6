//! Gleaner's programs, run as users run them.

mod bad_input;
mod embedded;
mod faults;
mod flows;
mod grid_jobs;
mod identities;
mod map_reduce;
mod membership;
mod net_editor;
mod own_bag;
mod owner;
mod protocol;
mod reports;
mod sort_keys;
mod sweep_faults;
mod sweeps;
mod updates;
mod web;
mod web_downloads;
mod web_fleet;
mod web_job;
mod web_timeline;
