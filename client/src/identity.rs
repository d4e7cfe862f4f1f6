//! Which grid this PC belongs to, and how it comes to.

use crate::client::Options;
use crate::roster::GridName;
use anyhow::{Context, Result, ensure};
use gleaner_core::{ReleaseKey, bad_input, create_private_folder, machine, write_private_file};
use gleaner_net::{Coordinator, Credentials, Disconnected, Invite, enrolment, use_proxy};
use gleaner_service::{INVITE_FILE, Settings};
use std::fs;
use std::path::PathBuf;
use tokio::sync::Notify;

pub struct Identity {
    pub folder: PathBuf,
    pub is_service: bool,
    pub is_home: bool,
    /// The PC has joined a grid, joined it afresh or left it.
    pub changed: Notify,
    /// Its new home may have been one of its further grids.
    pub adopted: Notify,
}

/// How this PC will next come to its coordinator.
pub enum Prospect {
    Invited(String),
    Applicant(Coordinator),
    /// The outcome of reading its credentials.
    Member(Result<Option<Credentials>>),
}

/// For a client that a user runs.
pub fn own_folder() -> Result<PathBuf> {
    let folder = std::path::absolute(machine::client_folder()?)?;
    create_private_folder(&folder)?;
    Ok(folder)
}

impl Identity {
    pub fn new(options: &Options) -> Self {
        Self { is_service: options.is_service, ..Self::at(options.folder.clone()) }
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { folder, is_service: false, is_home: true, changed: Notify::new(), adopted: Notify::new() }
    }

    pub fn further(&self, folder: PathBuf) -> Self {
        Self { is_service: self.is_service, is_home: false, ..Self::at(folder) }
    }

    pub fn of_service() -> Self {
        Self { is_service: true, ..Self::at(gleaner_service::folder()) }
    }

    /// Whether it belongs to an account other than this one.
    pub fn is_closed(&self) -> bool {
        self.folder.read_dir().is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
    }

    /// The machine's settings are for its service, and not for a client that a user runs.
    pub fn settings(&self) -> Result<Settings> {
        let all = if self.is_service { Settings::read()? } else { Settings::default() };
        let no_updates = Settings { self_update: Some(false), ..Settings::default() };
        Ok(if self.is_home { all } else { Settings { labels: all.labels, proxy: all.proxy, ..no_updates } })
    }

    /// Also makes this process dial through their proxy.
    pub fn use_settings(&self) -> Result<Settings> {
        let settings = self.settings()?;
        use_proxy(settings.proxy.as_deref().unwrap_or_default())?;
        Ok(settings)
    }

    pub fn credentials(&self) -> Result<Option<Credentials>> {
        Credentials::load(&self.folder.join("credentials"))
    }

    pub fn save(&self, credentials: &Credentials) -> Result<()> {
        credentials.save(&self.folder.join("credentials"))
    }

    pub fn forget(&self) -> Result<()> {
        let path = self.folder.join("credentials");
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        [self.former_path(), self.key_path()].iter().for_each(|path| gleaner_worker::remove_all(path));
        self.changed.notify_waiters();
        Ok(())
    }

    /// Keeps the credentials that a renewal replaces, for [`Self::go_back`].
    pub fn keep_former(&self, former: Option<&Credentials>) -> Result<()> {
        gleaner_worker::remove_all(&self.former_path());
        former.map_or(Ok(()), |former| former.save(&self.former_path()))
    }

    /// A coordinator that was restored from a backup may know only the key before this one. Returns whether it does.
    pub async fn go_back(&self, refused: &Credentials) -> Result<bool> {
        let Some(mut former) = Credentials::load(&self.former_path()).ok().flatten() else { return Ok(false) };
        former.coordinator = refused.coordinator.clone();
        match former.connect().await {
            Ok(connection) => connection.close(),
            Err(error) if error.is::<Disconnected>() => return Err(error),
            Err(_) => return Ok(false),
        }
        tracing::info!("the coordinator knows only this PC's former key, so it uses that again");
        self.save(&former).and_then(|()| self.keep_former(None)).map(|()| true)
    }

    pub async fn join(&self, invite: Invite) -> Result<()> {
        let (earlier, release_key) = (self.credentials().ok().flatten(), invite.release_key);
        let credentials =
            enrolment::enrol(invite, machine::host_name(), enrolment::Joiner::Worker, earlier.as_ref()).await?;
        self.adopt(&credentials, release_key)?;
        self.changed.notify_waiters();
        Ok(())
    }

    /// For an invite that is given at every start. A member can wait for the coordinator to come back.
    pub async fn join_if_able(&self, invite: Invite) -> Result<()> {
        let (earlier, release_key) = (self.credentials().ok().flatten(), invite.release_key);
        let joined =
            enrolment::enrol_if_able(invite, machine::host_name(), enrolment::Joiner::Worker, earlier.as_ref()).await?;
        joined.map_or(Ok(()), |credentials| self.adopt(&credentials, release_key))
    }

    /// Joins first, if an installer has left an invite or the settings name another grid. `None` if there is no grid.
    pub async fn current(&self, settings: &Settings) -> Result<Option<Credentials>> {
        self.use_installers_invite().await?;
        let named = named_grid(settings)?;
        if let Some(coordinator) = named.as_ref().filter(|named| !self.is_member_of(named)) {
            self.adopt(&enrolment::apply(coordinator, machine::host_name()).await?, None)?;
        }
        self.credentials_at(named)
    }

    /// What [`Self::current`] would do, without doing it.
    pub fn prospect(&self, settings: &Settings) -> Result<Prospect> {
        if let Ok(invite) = fs::read_to_string(self.folder.join(INVITE_FILE)) {
            return Ok(Prospect::Invited(invite));
        }
        Ok(match named_grid(settings)? {
            Some(coordinator) if !self.is_member_of(&coordinator) => Prospect::Applicant(coordinator),
            named => Prospect::Member(self.credentials_at(named)),
        })
    }

    /// The settings may have a newer address.
    fn credentials_at(&self, named: Option<Coordinator>) -> Result<Option<Credentials>> {
        Ok(self.credentials()?.map(|mut credentials| {
            credentials.coordinator = named.unwrap_or(credentials.coordinator);
            credentials
        }))
    }

    /// `None` if this PC does not update itself.
    pub fn release_key(&self, settings: &Settings) -> Result<Option<ReleaseKey>> {
        let key = settings.release_key.clone().or_else(|| fs::read_to_string(self.key_path()).ok());
        key.filter(|key| !key.is_empty() && settings.self_update != Some(false)).map(|key| key.parse()).transpose()
    }

    /// An invite that has been refused will never work, so only one that could not be tried is kept.
    async fn use_installers_invite(&self) -> Result<()> {
        let path = self.folder.join(INVITE_FILE);
        let Ok(text) = fs::read_to_string(&path) else { return Ok(()) };
        let joined = async { self.join(text.parse()?).await }.await.context("cannot join with the installer's invite");
        if !joined.as_ref().is_err_and(|error| error.is::<Disconnected>()) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        if let Err(error) = joined {
            ensure!(self.credentials()?.is_some(), error);
            tracing::warn!("{error:#}");
        }
        Ok(())
    }

    /// One grid's release key is never carried over to another.
    fn adopt(&self, credentials: &Credentials, release_key: Option<ReleaseKey>) -> Result<()> {
        if release_key.is_some() || !self.is_member_of(&credentials.coordinator) {
            write_private_file(
                &self.key_path(),
                release_key.map(|key| key.to_string()).unwrap_or_default().as_bytes(),
            )?;
        }
        self.keep_former(None)?;
        self.save(credentials)?;
        self.drop_further_grid(&GridName::of(&credentials.coordinator))?;
        self.adopted.notify_one();
        tracing::info!("joined the grid at {} as {}", credentials.coordinator, credentials.name);
        Ok(())
    }

    fn is_member_of(&self, coordinator: &Coordinator) -> bool {
        self.credentials().ok().flatten().is_some_and(|own| own.coordinator.fingerprint == coordinator.fingerprint)
    }

    fn former_path(&self) -> PathBuf {
        self.folder.join("former-credentials")
    }

    fn key_path(&self) -> PathBuf {
        self.folder.join("release-key")
    }
}

fn named_grid(settings: &Settings) -> Result<Option<Coordinator>> {
    match (&settings.address, &settings.fingerprint) {
        (Some(address), Some(fingerprint)) => Coordinator::named(address, fingerprint).map(Some),
        (None, None) => Ok(None),
        _ => Err(bad_input!("this PC's settings need both the coordinator's address and its fingerprint")),
    }
}
