//! The client under the service control manager.

mod dispatcher;
mod log;
mod private_folder;
mod privileges;
mod recovery;
mod registry;

pub use dispatcher::run;
pub use private_folder::folder;
pub use registry::read_settings;

use anyhow::{Context, Result};

pub fn prepare(invite: Option<&str>) -> Result<()> {
    let folder = folder();
    if private_folder::is_foreign(&folder)? {
        crate::remove()?;
    }
    private_folder::ensure(&folder)?;
    recovery::configure().context("cannot set the service's recovery actions")?;
    match invite {
        Some(invite) => gleaner_core::write_private_file(&folder.join(crate::INVITE_FILE), invite.as_bytes()),
        None => Ok(()),
    }
}
