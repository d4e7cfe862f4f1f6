//! What the dashboard and a report show of a job. The field names are those of the JSON API.

pub mod graph;
pub mod job;
pub mod report;
pub mod timeline;
