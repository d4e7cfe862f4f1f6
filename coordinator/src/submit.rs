//! The submitter's side of a grid: its login, and a job's way up and back.

mod download;
mod login;
mod tasks;
mod upload;

pub use download::{download, note_fetched, status, wait};
pub use login::{credentials, log_in, log_out, with_credentials, with_grid};
pub use tasks::{TaskQuery, download_tasks, fetch_tasks};
pub use upload::Uploader;
