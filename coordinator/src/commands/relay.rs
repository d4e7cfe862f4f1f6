//! `gleaner relay` and `gleaner relays`.

use super::grid::ListenOption;
use super::report::JsonFlag;
use crate::relay::{RelaySettings, serve};
use anyhow::Result;
use clap::Args;
use gleaner_core::machine;
use gleaner_core::units::parse_size;
use gleaner_net::Link;
use gleaner_net::protocol::Request;
use gleaner_net::relaying::RelayStatus;
use gleaner_worker::run_async;
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Example:\n  gleaner relay --data /srv/relay INVITE")]
pub struct RelayArgs {
    /// From `gleaner invite --role relay`. Only the first start needs it
    invite: Option<String>,
    /// The folder for the relay's identity and blocks
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[command(flatten)]
    door: ListenOption,
    /// Disk space for the blocks of running jobs
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "50G")]
    cache: u64,
}

impl RelayArgs {
    pub fn run(self) -> Result<()> {
        let (invite, folder) = (self.invite.map(|text| text.parse()).transpose()?, std::path::absolute(self.data)?);
        let settings = RelaySettings { folder, listen: self.door.listen, cache_bytes: self.cache, invite };
        run_async(true, machine::cores(), serve(settings))
    }
}

pub async fn list(link: &Link, json: JsonFlag) -> Result<()> {
    let relays: Vec<RelayStatus> = link.ask(&Request::Relays).await?;
    let rows =
        relays.iter().filter(|relay| relay.state != "revoked").map(|RelayStatus { name, state, relay, guests }| {
            format!("{name}\t{state}\t{guests}\t{}", relay.as_deref().unwrap_or_default())
        });
    json.print(&relays, ["NAME\tSTATE\tGUESTS\tRELAY".into()].into_iter().chain(rows))
}
