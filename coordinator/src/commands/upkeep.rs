//! `gleaner backup`, `restore` and `check`.

use super::report::{JsonFlag, date};
use crate::server::DataFolder;
use crate::server::upkeep::{Finding, back_up, check, restore};
use anyhow::{Result, ensure};
use clap::Args;
use gleaner_core::say;
use indicatif::DecimalBytes;
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Example:\n  gleaner backup --data /srv/grid -o /mnt/backups/grid.backup")]
pub struct BackupArgs {
    /// The grid's folder. Its coordinator may be serving
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The file to write. It holds the grid's keys and its jobs' data
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Args)]
#[command(after_help = "Example:\n  gleaner restore /mnt/backups/grid.backup --data /srv/grid-new")]
pub struct RestoreArgs {
    /// What `gleaner backup` wrote
    file: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

#[derive(Args)]
#[command(after_help = "Example:\n  gleaner check --data /srv/grid --dry-run")]
pub struct CheckArgs {
    /// The grid's folder. Its coordinator must be stopped
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Only look, and repair nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    json: JsonFlag,
}

impl BackupArgs {
    pub fn run(self) -> Result<()> {
        let bytes = back_up(&DataFolder(self.data), &self.output)?;
        say!("wrote {} ({}); keep it as private as the grid", self.output.display(), DecimalBytes(bytes));
        Ok(())
    }
}

impl RestoreArgs {
    pub fn run(self) -> Result<()> {
        let folder = DataFolder(self.data);
        let (made, name) = (date(restore(&self.file, &folder)?), folder.0.display());
        say!("restored the grid as it was at {made}; run `gleaner serve --data {name}` at its old address");
        say!("later revocations are undone, so revoke those members and tokens again");
        say!("later jobs are gone, and whoever has joined since needs a new invite");
        Ok(())
    }
}

impl CheckArgs {
    pub fn run(self) -> Result<()> {
        let checked = check(&DataFolder(self.data), !self.dry_run)?;
        let describe = |Finding { fault, remedy, repaired }: &Finding| {
            format!("{fault}\n  {}: {remedy}", if *repaired { "repaired" } else { "remedy" })
        };
        let (found, left) = (checked.faults.len(), checked.faults.iter().filter(|fault| !fault.repaired).count());
        let summary =
            format!("read {} records and {} blocks, and found {found} faults", checked.records, checked.blocks);
        self.json.print(&checked, checked.faults.iter().map(describe).chain([summary]))?;
        ensure!(
            left == 0,
            "{left} faults remain{}",
            if self.dry_run { ", since --dry-run repairs nothing" } else { "" }
        );
        Ok(())
    }
}
