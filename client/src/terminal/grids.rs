//! The commands that change which grids this PC serves, and their shares.

use super::{exchange, is_not_running};
use crate::doctor;
use crate::identity::{self, Identity};
use crate::roster::{FOR_ADMINISTRATORS, GridName};
use anyhow::{Result, ensure};
use gleaner_channel::{GridChange, Request};
use gleaner_core::{bad_input, say};
use gleaner_net::Invite;
use gleaner_service::read_invite;
use gleaner_worker::run_async;

pub fn add_grid(invite: String, share: Option<u16>) -> Result<()> {
    change_grids(GridChange::Add { invite: read_invite(invite)?.parse::<Invite>()?.to_string(), share })
}

/// Through the client if one is running, and otherwise in the folder of the user's own or of the service.
pub fn change_grids(change: GridChange) -> Result<()> {
    match run_async(false, 1, exchange(Request::Grids(change.clone()))) {
        Err(error) if is_not_running(&error) => {}
        changed => {
            return changed.map(|status| say_grids(status.grids.iter().map(|grid| (&*grid.address, grid.share))));
        }
    }
    let home = doctor::likeliest_identity().map_or_else(|| identity::own_folder().map(Identity::at), Ok)?;
    ensure!(!home.is_closed(), bad_input!("{FOR_ADMINISTRATORS}"));
    #[cfg(unix)]
    if home.is_service {
        return change_as_owner_of(&home, &change);
    }
    change_at_rest(&home, &change)
}

/// The service must own what is written, and root must not follow links that the service could have made.
#[cfg(unix)]
fn change_as_owner_of(home: &Identity, change: &GridChange) -> Result<()> {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    use std::process::{Command, Stdio};
    let (owner, mut command) = (home.folder.metadata()?, Command::new(std::env::current_exe()?));
    command.args(["service", "change"]).uid(owner.uid()).gid(owner.gid()).current_dir("/").stdin(Stdio::piped());
    let mut child = command.spawn()?;
    serde_json::to_writer(child.stdin.take().expect("piped"), change)?;
    // It has said why.
    std::process::exit(child.wait()?.code().unwrap_or(1))
}

/// For the service's account, with the change on standard input.
#[cfg(unix)]
pub fn change_service() -> Result<()> {
    change_at_rest(&Identity::of_service(), &serde_json::from_reader(std::io::stdin())?)
}

fn change_at_rest(home: &Identity, change: &GridChange) -> Result<()> {
    home.use_settings()?;
    run_async(false, 1, home.change_grids(change))?;
    let name = home.credentials().ok().flatten().map(|credentials| GridName::of(&credentials.coordinator));
    let further = home.further_grids();
    let grids = name.iter().map(|name| (name, home)).chain(further.iter().map(|(name, identity)| (name, identity)));
    say_grids(grids.map(|(name, identity)| (name.address(), identity.share())));
    Ok(())
}

fn say_grids<'a>(grids: impl Iterator<Item = (&'a str, u16)>) {
    let grids = grids
        .map(|(address, share)| format!("{address} with share {share}"))
        .reduce(|all, next| format!("{all}, {next}"));
    say!("this PC now serves {}", grids.unwrap_or("no grid".into()));
}
