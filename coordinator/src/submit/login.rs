//! The grid that this user's job commands go to.

use anyhow::{Context, Result};
use gleaner_core::{bad_input, create_private_folder, machine};
use gleaner_net::{Credentials, Invite, Link, enrolment};
use gleaner_worker::run_async;
use std::io::ErrorKind;
use std::path::PathBuf;

pub async fn log_in(invite: Invite) -> Result<Credentials> {
    // An invite may be good only once, so find out first whether the result can be kept.
    create_private_folder(&machine::home()?)?;
    let user = ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|variable| std::env::var(variable).ok());
    let credentials = enrolment::enrol(
        invite,
        user.unwrap_or_else(|| "user".into()),
        enrolment::Joiner::Person,
        credentials().ok().flatten().as_ref(),
    )
    .await?;
    credentials.save(&path()?)?;
    Ok(credentials)
}

pub fn log_out() -> Result<()> {
    let path = path()?;
    match std::fs::remove_file(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// `None` without a login.
pub fn credentials() -> Result<Option<Credentials>> {
    path().map_or(Ok(None), |path| Credentials::load(&path))
}

/// Runs an exchange with the grid that this user is logged in to.
pub fn with_grid<T>(waits_for_coordinator: bool, exchange: impl AsyncFnOnce(&Link) -> Result<T>) -> Result<T> {
    let missing = || bad_input!("you are not logged in to a grid; run `gleaner login INVITE` first");
    with_credentials(credentials()?.ok_or_else(missing)?, waits_for_coordinator, exchange)
}

pub fn with_credentials<T>(
    credentials: Credentials,
    waits_for_coordinator: bool,
    exchange: impl AsyncFnOnce(&Link) -> Result<T>,
) -> Result<T> {
    run_async(false, 1, async {
        let link = if waits_for_coordinator {
            Link::open_eventually(credentials).await
        } else {
            Link::open(credentials).await
        }?;
        let outcome = exchange(&link).await;
        link.close().await;
        outcome
    })
}

fn path() -> Result<PathBuf> {
    Ok(machine::home()?.join("login"))
}
