//! What lies where in `--data`, and the version of it all.

use anyhow::{Context, Result};
use gleaner_core::{bad_input, create_private_folder, lock_folder, wait_for_folder, write_private_file};
use gleaner_net::Credentials;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// Goes up with every change to the records in sled or to the block files.
pub const STATE_VERSION: &str = "1";

pub struct DataFolder(pub PathBuf);

impl DataFolder {
    /// Makes the folder this process's own, until the returned file is closed.
    pub fn claim(&self) -> Result<File> {
        let name = self.0.display();
        create_private_folder(&self.0)?;
        self.check_version()?;
        let lock = wait_for_folder(&self.0)?.ok_or_else(|| bad_input!("another coordinator is serving {name}"))?;
        // Until `announce`, what the last run left must not look like a coordinator that is listening.
        let _ = fs::remove_file(self.admin_credentials());
        gleaner_worker::remove_all(&self.snapshots());
        self.create_parts()?;
        Ok(lock)
    }

    pub fn create_parts(&self) -> Result<()> {
        self.parts().iter().chain([&self.snapshots()]).try_for_each(|folder| create_private_folder(folder))
    }

    /// For commands that must not start a new grid.
    pub fn require_grid(&self) -> Result<()> {
        if !self.version().try_exists().with_context(|| format!("cannot read {}", self.0.display()))? {
            return Err(bad_input!("{} holds no grid; give the --data of `gleaner serve`", self.0.display()));
        }
        self.check_version()
    }

    pub fn advice(&self) -> String {
        format!("`gleaner check --data {}` finds the damage, and repairs what it can", self.0.display())
    }

    pub fn advise(&self, error: anyhow::Error) -> anyhow::Error {
        anyhow::anyhow!("{error:#}; {}", self.advice())
    }

    pub fn write_version(&self) -> Result<()> {
        write_private_file(&self.version(), format!("{STATE_VERSION}\n").as_bytes())
    }

    fn check_version(&self) -> Result<()> {
        let path = self.version();
        if !path.exists() {
            if let Some(taken) = self.parts().iter().find(|folder| folder.exists()) {
                return Err(bad_input!("{} exists but is not Gleaner's; give --data an empty folder", taken.display()));
            }
            self.write_version()?;
        }
        require_version(&fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?, &self.0)
    }

    /// Leaves what `gleaner invite` needs.
    pub fn announce(&self, admin: &Credentials, public_addresses: &[String]) -> Result<()> {
        write_private_file(&self.addresses(), public_addresses.join("\n").as_bytes())?;
        admin.save(&self.admin_credentials())
    }

    /// The other side of `announce`.
    pub fn running_coordinator(&self) -> Result<(Credentials, Vec<String>)> {
        let name = self.0.display();
        let admin = match Credentials::load(&self.admin_credentials())? {
            Some(admin) if lock_folder(&self.0)?.is_none() => admin,
            _ => anyhow::bail!("no coordinator is serving {name}; start `gleaner serve --data {name}` first"),
        };
        Ok((admin, fs::read_to_string(self.addresses())?.lines().map(str::to_owned).collect()))
    }

    pub fn records(&self) -> PathBuf {
        self.0.join("records")
    }

    pub fn blocks(&self) -> PathBuf {
        self.0.join("blocks")
    }

    pub fn releases(&self) -> PathBuf {
        self.0.join("releases")
    }

    pub fn web_certificate(&self) -> PathBuf {
        self.0.join("gleaner-web.pem")
    }

    pub fn cache(&self) -> PathBuf {
        self.own().join("cache")
    }

    /// Where a serving coordinator exports its records for a backup.
    pub fn snapshots(&self) -> PathBuf {
        self.own().join("snapshots")
    }

    pub fn set_aside(&self) -> PathBuf {
        self.0.join("set-aside")
    }

    fn version(&self) -> PathBuf {
        self.0.join("gleaner-version")
    }

    fn parts(&self) -> [PathBuf; 4] {
        [self.records(), self.blocks(), self.releases(), self.own()]
    }

    /// What is made afresh at each start.
    fn own(&self) -> PathBuf {
        self.0.join("runtime")
    }

    fn admin_credentials(&self) -> PathBuf {
        self.own().join("admin")
    }

    fn addresses(&self) -> PathBuf {
        self.own().join("addresses")
    }
}

pub fn require_version(found: &str, place: &Path) -> Result<()> {
    match found.trim() {
        STATE_VERSION => Ok(()),
        found => Err(bad_input!(
            "the state in {} has version {found}, and this Gleaner reads version {STATE_VERSION}; \
             use the Gleaner that wrote it, or a newer one",
            place.display()
        )),
    }
}
