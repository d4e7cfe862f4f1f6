//! The grids that this PC serves, as its folder records them: the home, and each further one in a folder of its own.

use crate::identity::Identity;
use anyhow::{Context, Result, ensure};
use gleaner_channel::GridChange;
use gleaner_core::{bad_input, create_private_folder, show_code, write_private_file};
use gleaner_net::{Coordinator, Invite};
use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

pub const FOR_ADMINISTRATORS: &str = "only an administrator can change which grids this PC serves, or their shares";
pub const STANDARD_SHARE: u16 = 100;
const SHARES: RangeInclusive<u16> = 1..=1000;
const GRIDS_MAX: usize = 8;
/// So much of a grid's id is shown.
const SHORT_ID_LENGTH: usize = 8;

/// How a user names a grid.
#[derive(Clone, Default)]
pub struct GridName {
    /// Its fingerprint.
    id: String,
    addresses: Vec<String>,
}

impl GridName {
    pub fn of(coordinator: &Coordinator) -> Self {
        Self { id: show_code(&coordinator.fingerprint.0), addresses: coordinator.addresses.clone() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn short_id(&self) -> &str {
        self.id.get(..SHORT_ID_LENGTH).unwrap_or(&self.id)
    }

    /// One whose credentials are damaged has only its id.
    pub fn address(&self) -> &str {
        self.addresses.first().map_or(self.short_id(), String::as_str)
    }

    fn answers_to(&self, given: &str) -> bool {
        let hosts = self.addresses.iter().filter_map(|address| Some(address.rsplit_once(':')?.0));
        let mut names = self.addresses.iter().map(String::as_str).chain(hosts).chain([self.id(), self.short_id()]);
        names.any(|name| name.eq_ignore_ascii_case(given))
    }
}

impl Identity {
    /// Of the home.
    pub fn further_grids(&self) -> Vec<(GridName, Identity)> {
        let ids = self.grids_folder().read_dir().into_iter().flatten().flatten();
        let mut ids: Vec<String> = ids.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.sort();
        let read = |id: String| {
            let identity = self.further(self.grids_folder().join(&id));
            let credentials = identity.credentials().transpose()?;
            let addresses = credentials.map(|credentials| credentials.coordinator.addresses).unwrap_or_default();
            Some((GridName { id, addresses }, identity))
        };
        ids.into_iter().filter_map(read).collect()
    }

    pub fn share(&self) -> u16 {
        let Ok(text) = fs::read_to_string(self.share_path()) else { return STANDARD_SHARE };
        text.trim().parse().ok().filter(|share| SHARES.contains(share)).unwrap_or_else(|| {
            tracing::warn!("{} is damaged, and counts as {STANDARD_SHARE}", self.share_path().display());
            STANDARD_SHARE
        })
    }

    /// Returns the grid that it has changed.
    pub async fn change_grids(&self, change: &GridChange) -> Result<GridName> {
        match change {
            GridChange::Add { invite, share } => self.add_grid(invite.parse()?, share.map(checked).transpose()?).await,
            GridChange::Share { grid, share } => {
                let (name, further) = self.find_grid(grid)?;
                further.as_ref().unwrap_or(self).set_share(checked(*share)?).map(|()| name)
            }
            GridChange::Leave { grid } => match self.find_grid(grid)? {
                (name, Some(_)) => self.drop_further_grid(&name).map(|()| name),
                (name, None) => self.leave_home().map(|()| name),
            },
        }
    }

    pub fn drop_further_grid(&self, name: &GridName) -> Result<()> {
        match fs::remove_dir_all(self.grids_folder().join(&name.id)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot forget the grid at {}", name.address())),
        }
    }

    async fn add_grid(&self, invite: Invite, share: Option<u16>) -> Result<GridName> {
        let (name, further) = (GridName::of(&invite.coordinator), self.further_grids());
        let Some(home) = self.credentials()? else {
            return Err(bad_input!("this PC has no home grid yet; first join one without --also"));
        };
        ensure!(
            home.coordinator.fingerprint != invite.coordinator.fingerprint,
            bad_input!("that grid is this PC's home; `gleaner-client share GRID N` changes its share")
        );
        let is_new = further.iter().all(|(other, _)| other.id != name.id);
        ensure!(
            !is_new || further.len() + 1 < GRIDS_MAX,
            bad_input!("a PC serves {GRIDS_MAX} grids at most; first leave one with `gleaner-client leave GRID`")
        );
        let identity = self.further(self.grids_folder().join(&name.id));
        create_private_folder(&identity.folder)?;
        if let Err(error) = identity.join(Invite { release_key: None, ..invite }).await {
            return if is_new { self.drop_further_grid(&name).and(Err(error)) } else { Err(error) };
        }
        share.map_or(Ok(()), |share| identity.set_share(share)).map(|()| name)
    }

    /// The further grids work under its rules, so they cannot outlast it.
    fn leave_home(&self) -> Result<()> {
        ensure!(
            self.settings()?.address.is_none(),
            bad_input!("this PC's settings name that grid, and it would apply there again")
        );
        ensure!(
            self.further_grids().is_empty(),
            bad_input!(
                "that grid is this PC's home; first leave the others, or replace it by `gleaner-client join INVITE`"
            )
        );
        gleaner_worker::remove_all(&self.share_path());
        self.forget()
    }

    /// With its identity, unless it is the home.
    fn find_grid(&self, given: &str) -> Result<(GridName, Option<Identity>)> {
        let home = self.credentials().ok().flatten().map(|credentials| (GridName::of(&credentials.coordinator), None));
        let further = self.further_grids().into_iter().map(|(name, identity)| (name, Some(identity)));
        let mut grids: Vec<_> = home.into_iter().chain(further).collect();
        ensure!(!grids.is_empty(), bad_input!("this PC has not joined a grid"));
        let known = Vec::from_iter(grids.iter().map(|(name, _)| format!("{} ({})", name.address(), name.short_id())));
        grids.retain(|(name, _)| name.answers_to(given));
        let fault = if grids.is_empty() { "none" } else { "several" };
        let found = grids.pop().filter(|_| grids.is_empty());
        found.ok_or_else(|| bad_input!("{given} names {fault} of this PC's grids, which are {}", known.join(", ")))
    }

    fn set_share(&self, share: u16) -> Result<()> {
        write_private_file(&self.share_path(), share.to_string().as_bytes())
    }

    fn grids_folder(&self) -> PathBuf {
        self.folder.join("grids")
    }

    fn share_path(&self) -> PathBuf {
        self.folder.join("share")
    }
}

pub fn checked(share: u16) -> Result<u16> {
    ensure!(SHARES.contains(&share), bad_input!("a share is a number from {} to {}", SHARES.start(), SHARES.end()));
    Ok(share)
}
