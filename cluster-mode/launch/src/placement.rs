//! The options that say where a run's nodes are.

use crate::{HostList, clock};
use std::num::NonZeroU16;
use std::str::FromStr;
use std::time::Duration;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Placement {
    /// Use the first N nodes of the allocation; outside one, start N nodes on this machine
    #[arg(long, value_name = "N", conflicts_with = "hosts")]
    pub nodes: Option<NonZeroU16>,
    /// Start a node on each of these hosts over ssh; ranges such as node[01-04] work too
    #[arg(long, value_name = "A,B")]
    pub hosts: Option<HostList>,
    /// The command that reaches the hosts [default: ssh]
    #[arg(long, value_name = "COMMAND", env = "GLEANER_SSH")]
    pub ssh: Option<SshCommand>,
    /// How long the run may take, as in 90m or 1:30:00 [default: what is left of the allocation]
    #[arg(long, value_name = "TIME", value_parser = clock::parse_time_limit)]
    pub time_limit: Option<Duration>,
}

/// A program and its first arguments.
#[derive(Clone, Debug)]
pub struct SshCommand(pub(crate) Vec<String>);

impl Default for SshCommand {
    fn default() -> Self {
        Self(vec!["ssh".into()])
    }
}

impl FromStr for SshCommand {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let words = shlex::split(text).ok_or("a quotation mark is not closed")?;
        Ok(if words.is_empty() { Self::default() } else { Self(words) })
    }
}
