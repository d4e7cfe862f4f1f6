//! The submitter's side of a grid: its login, and a job's way up and back.

mod download;
mod login;
mod upload;

pub use download::{download, status, wait};
pub use login::{connect, credentials, log_in, log_out};
pub use upload::Uploader;
