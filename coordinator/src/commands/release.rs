//! `gleaner release`.

use super::report::JsonFlag;
use crate::submit::with_grid;
use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use gleaner_core::{FileOnDemand, ReleaseName, bad_input, say};
use gleaner_net::protocol::{ReleaseStatus, Request, Steering};
use gleaner_net::{Link, random_bytes};
use gleaner_release::SecretKey;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Subcommand)]
#[command(after_help = "To pin PCs to a version, or turn self-update off, see `gleaner policy`.

Examples:
  gleaner release sign windows-x86_64/gleaner-client.exe --key release.key
  gleaner release publish RELEASE")]
pub enum ReleaseCommand {
    /// Make a signing key in FILE, unless there is one, and print its public half
    #[command(after_help = "Example:\n  gleaner release key release.key")]
    Key {
        /// The secret key. Keep it off the coordinator
        file: PathBuf,
    },
    /// Make a signed release of a gleaner-client program, and print its path
    #[command(after_help = "Example:\n  gleaner release sign windows-x86_64/gleaner-client.exe --key release.key")]
    Sign {
        /// The gleaner-client program itself, not its package
        program: PathBuf,
        /// The file that `gleaner release key` made
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// The folder for the release
        #[arg(short, long, value_name = "DIR", default_value = ".")]
        output: PathBuf,
    },
    /// Roll signed releases out to 1 PC, then 10, then 100, and so on
    #[command(after_help = "Example:\n  gleaner release publish RELEASE --stage-time 4h")]
    Publish {
        /// Files that `gleaner release sign` made
        #[arg(required = true, value_name = "RELEASE")]
        files: Vec<PathBuf>,
        /// How long each stage must stand before the next
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, default_value = "1h")]
        stage_time: Duration,
        /// How long a PC waits for the release to reconnect before it rolls back
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, default_value = "5m")]
        trial_time: Duration,
    },
    /// Show how far each rollout has got
    #[command(after_help = "Example:\n  gleaner release list --json")]
    List(JsonFlag),
    /// Offer a version to no more PCs
    #[command(after_help = "Example:\n  gleaner release halt 1.2.0")]
    Halt {
        /// As `gleaner release list` shows it
        version: String,
    },
    /// Go on with a rollout that was halted, or change its pace
    #[command(after_help = "Example:\n  gleaner release resume 1.2.0 --stage-time 10m")]
    Resume {
        /// As `gleaner release list` shows it
        version: String,
        /// How long each stage must stand before the next
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        stage_time: Option<Duration>,
    },
    /// Delete a version from the coordinator. PCs that have it keep it
    #[command(after_help = "Example:\n  gleaner release withdraw 1.2.0")]
    Withdraw {
        /// As `gleaner release list` shows it
        version: String,
    },
}

impl ReleaseCommand {
    pub fn run(self) -> Result<()> {
        let steer =
            |version, steering| with_grid(false, async |link| link.ask(&Request::Steer(version, steering)).await);
        match self {
            Self::Key { file } => show_key(&file),
            Self::Sign { program, key, output } => sign(&program, &SecretKey::read(&key)?, &output),
            Self::Publish { files, stage_time, trial_time } => {
                let names = files.iter().map(|file| check(file)).collect::<Result<Vec<_>>>()?;
                with_grid(false, async |link| {
                    for (file, name) in files.iter().zip(names) {
                        publish(link, file, name, stage_time, trial_time).await?;
                    }
                    list(link, JsonFlag::default()).await
                })
            }
            Self::List(json) => with_grid(false, async |link| list(link, json).await),
            Self::Halt { version } => steer(version, Steering::Halt),
            Self::Resume { version, stage_time } => steer(version, Steering::Resume(stage_time)),
            Self::Withdraw { version } => steer(version, Steering::Withdraw),
        }
    }
}

fn show_key(file: &Path) -> Result<()> {
    if file.symlink_metadata().is_err() {
        SecretKey::from_seed(random_bytes()).save(file)?;
        say!("made {}; whoever has it can run anything on the PCs that trust it", file.display());
    }
    Ok(writeln!(io::stdout(), "{}", SecretKey::read(file)?.public())?)
}

fn sign(path: &Path, key: &SecretKey, folder: &Path) -> Result<()> {
    let unreadable = |error| bad_input!("cannot read {}: {error}", path.display());
    let is_small = path.metadata().map_err(unreadable)?.len() <= gleaner_release::BYTES_MAX;
    ensure!(is_small, bad_input!("{} is larger than 512 MiB", path.display()));
    let program = fs::read(path).map_err(unreadable)?;
    let name = ReleaseName::in_program(&program).ok_or_else(|| {
        bad_input!("{} is not a gleaner-client program; give the program, not its package", path.display())
    })?;
    let (release, target) = (gleaner_release::sign(&program, &name, key)?, folder.join(name.to_string()));
    let write = fs::create_dir_all(folder).and_then(|()| fs::write(&target, release));
    write.with_context(|| format!("cannot write {}", target.display()))?;
    Ok(writeln!(io::stdout(), "{}", target.display())?)
}

fn check(file: &Path) -> Result<ReleaseName> {
    gleaner_release::signer_of(file)?;
    let name = file.file_name().and_then(|name| ReleaseName::of_file(name.to_str()?));
    name.ok_or_else(|| bad_input!("{} is not named as `gleaner release sign` names a release", file.display()))
}

async fn publish(
    link: &Link,
    file: &Path,
    name: ReleaseName,
    stage_time: Duration,
    trial_time: Duration,
) -> Result<()> {
    let bytes = file.metadata()?.len();
    let (request, content) =
        (&Request::Publish { name, bytes, stage_time, trial_time }, &FileOnDemand::data(file.into(), 0..bytes));
    link.persist(|connection| async move {
        let mut stream = connection.start(request).await?;
        stream.receiver.answer::<()>().await?;
        let sent = stream.sender.send_section(content, None).await;
        stream.answer_after(sent.map(drop)).await
    })
    .await
}

async fn list(link: &Link, json: JsonFlag) -> Result<()> {
    let releases: Vec<ReleaseStatus> = link.ask(&Request::Releases).await?;
    let rows = releases.iter().map(|release| {
        let ReleaseStatus { version, platform, state, pcs_allowed, pcs_updated, pcs_updating, pcs_behind, .. } =
            release;
        let reason = release.reason.as_deref().unwrap_or_default();
        format!("{version}\t{platform}\t{state}\t{pcs_allowed}\t{pcs_updated}\t{pcs_updating}\t{pcs_behind}\t{reason}")
    });
    let heading = "VERSION\tPLATFORM\tSTATE\tALLOWED\tUPDATED\tUPDATING\tBEHIND\tREASON";
    json.print(&releases, [heading.into()].into_iter().chain(rows))
}
