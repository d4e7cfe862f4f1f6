//! `gleaner policy`.

use crate::submit::with_grid;
use anyhow::Result;
use clap::Subcommand;
use gleaner_core::{bad_input, say};
use gleaner_net::protocol::{Request, WorkerStatus};
use gleaner_parameters::Text;
use gleaner_policy::Policy;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  gleaner policy show > policy.toml
  gleaner policy set policy.toml")]
pub enum PolicyCommand {
    /// Print the policy. Until one is set, print the defaults with their meaning
    #[command(after_help = "Example:\n  gleaner policy show > policy.toml")]
    Show,
    /// Replace the policy. PCs follow it at once
    #[command(after_help = "Example:\n  gleaner policy set policy.toml")]
    Set {
        /// A TOML file, or - for standard input
        file: PathBuf,
    },
}

impl PolicyCommand {
    pub fn run(self) -> Result<()> {
        let Self::Set { file } = self else {
            let text: String = with_grid(false, async |link| link.ask(&Request::Policy).await)?;
            return Ok(io::stdout().write_all(if text.is_empty() { Policy::TEMPLATE } else { &text }.as_bytes())?);
        };
        let Text { name, content, .. } = Text::read(&file)?;
        if content.trim().is_empty() {
            return Err(bad_input!("{name} is empty; to go back to the defaults, give a file with only a # comment"));
        }
        let policy = Policy::parse(&name, &content)?;
        let workers: Vec<WorkerStatus> = with_grid(false, async |link| {
            link.ask::<()>(&Request::SetPolicy(content)).await?;
            link.ask(&Request::Workers).await
        })?;
        let is_unused = |label: &&str| !workers.iter().flat_map(|worker| &worker.labels).any(|known| known == label);
        policy.labels().filter(is_unused).for_each(|label| say!("no worker has the label {label} at present"));
        Ok(())
    }
}
