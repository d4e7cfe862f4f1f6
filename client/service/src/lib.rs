//! Running the client as the system's service: its folder, its settings, and what its installers ask of it.

mod settings;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use settings::Settings;

use anyhow::{Context, Result};
use std::io::{ErrorKind, Read};
use std::path::PathBuf;
use std::pin::Pin;
use std::{fs, io};

/// Where in [`folder`] an installer leaves an invite, for the service to use and delete.
pub const INVITE_FILE: &str = "invite";
/// Far more than an invite with every address of a large server.
const INVITE_BYTES_MAX: u64 = 64 << 10;

/// Ends when the Windows service manager asks the service to stop. Elsewhere a signal does, and this never ends.
pub type Stop = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The service's private state.
pub fn folder() -> PathBuf {
    system::folder()
}

/// Runs `main` as the service. On Windows its standard error, and its children's, goes to `client.log` in [`folder`],
/// and an error ends the process with status 1, so that Windows restarts it.
pub fn run(main: impl FnOnce(Stop) -> Result<()> + Send + 'static) -> Result<()> {
    system::run(main)
}

/// Makes the service's folder and leaves the invite there, and on Windows completes the service's configuration.
///
/// An empty invite is none.
pub fn prepare(invite: Option<&str>) -> Result<()> {
    let invite = read_invite(invite.unwrap_or_default().into())?;
    system::prepare(Some(invite.trim()).filter(|invite| !invite.is_empty()))
}

/// `-` stands for standard input, since on Linux every user can see a command line.
pub fn read_invite(given: String) -> Result<String> {
    if given != "-" {
        return Ok(given);
    }
    io::read_to_string(io::stdin().take(INVITE_BYTES_MAX)).context("cannot read the invite")
}

/// Deletes the service's folder, and with it the PC's identity. No link or junction is followed.
pub fn remove() -> Result<()> {
    let folder = folder();
    let removed = match fs::symlink_metadata(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(entry) if entry.is_file() => fs::remove_file(&folder),
        _ => fs::remove_dir_all(&folder),
    };
    removed.with_context(|| format!("cannot remove {}", folder.display()))
}
