//! `gleaner dashboard` and `gleaner token`.

use super::report::{JsonFlag, date};
use crate::server::{DataFolder, api_description};
use crate::submit::{with_credentials, with_grid};
use anyhow::Result;
use clap::{Args, Subcommand};
use gleaner_core::{create_private_folder, machine, say, write_private_file};
use gleaner_net::Link;
use gleaner_net::protocol::{Request, SignInLink, TokenStatus};
use serde::de::DeserializeOwned;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner dashboard
  gleaner dashboard --data /srv/grid --no-open")]
pub struct DashboardArgs {
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    /// Print the OpenAPI description of the JSON API instead
    #[arg(long, conflicts_with_all = ["no_open", "data"])]
    openapi: bool,
    #[command(flatten)]
    identity: Identity,
}

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner token create nightly
  gleaner token list")]
pub struct TokenArgs {
    #[command(subcommand)]
    command: TokenCommand,
    #[command(flatten)]
    identity: Identity,
}

#[derive(Args)]
struct Identity {
    /// Act as the admin of the coordinator that is running on this folder, rather than by your login
    #[arg(long, value_name = "DIR", global = true)]
    data: Option<PathBuf>,
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Print a new token, which acts for you. It is shown only this once
    #[command(after_help = "Example:\n  gleaner token create prometheus --read-only --expires 90d")]
    Create {
        /// What it is for
        name: String,
        /// Let it change nothing, as suits Prometheus
        #[arg(long)]
        read_only: bool,
        /// How long it is good for, such as 12h or 90d [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        expires: Option<Duration>,
    },
    /// List your tokens and signed-in browsers, or everyone's if you are an admin
    #[command(after_help = "Example:\n  gleaner token list --json")]
    List(JsonFlag),
    /// End a token, or sign a browser out
    #[command(after_help = "Example:\n  gleaner token revoke 3")]
    Revoke {
        /// As `gleaner token list` shows it
        id: u64,
    },
}

impl DashboardArgs {
    pub fn run(self) -> Result<()> {
        if self.openapi {
            return Ok(writeln!(stdout(), "{}", api_description().to_pretty_json()?)?);
        }
        let SignInLink { url, is_loopback, own_certificate } = self.identity.ask(Request::SignIn)?;
        writeln!(stdout(), "{url}")?;
        say!("the link signs one browser in, within 5 minutes");
        if let Some(fingerprint) = own_certificate {
            say!("if the browser warns of the certificate, check that its SHA-256 fingerprint is {fingerprint}");
        }
        if is_loopback {
            say!("it works on the coordinator's machine; from another, forward its port with `ssh -L`");
        }
        if !self.no_open && has_desktop() {
            open_privately(&url)
                .unwrap_or_else(|error| say!("cannot start a browser ({error}); open the link by hand"));
        }
        Ok(())
    }
}

impl TokenArgs {
    pub fn run(self) -> Result<()> {
        match self.command {
            TokenCommand::Create { name, read_only, expires } => {
                let request = Request::CreateToken { name, is_read_only: read_only, lifetime: expires };
                Ok(writeln!(stdout(), "{}", self.identity.ask::<String>(request)?)?)
            }
            TokenCommand::List(json) => {
                let tokens: Vec<TokenStatus> = self.identity.ask(Request::Tokens)?;
                let heading = "ID\tMEMBER\tACCESS\tCREATED\tEXPIRES\tNAME".into();
                json.print(&tokens, [heading].into_iter().chain(tokens.iter().map(row)))
            }
            TokenCommand::Revoke { id } => self.identity.ask(Request::RevokeToken(id)),
        }
    }
}

impl Identity {
    fn ask<T: DeserializeOwned>(self, request: Request) -> Result<T> {
        let exchange = async |link: &Link| link.ask(&request).await;
        match self.data {
            Some(data) => with_credentials(DataFolder(data).running_coordinator()?.0, false, exchange),
            None => with_grid(false, exchange),
        }
    }
}

fn row(token: &TokenStatus) -> String {
    let (access, created) = (if token.read_only { "read" } else { "all" }, date(token.created_unix_ms));
    let expires = token.expires_unix_ms.map_or("never".into(), date);
    format!("{}\t{}\t{access}\t{created}\t{expires}\t{}", token.id, token.member, token.name)
}

/// Without one, a text browser would start and use the link up.
fn has_desktop() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !cfg!(target_os = "linux") || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"].into_iter().any(is_set)
}

/// By way of a private file, since every user of a machine can read a browser's command line.
fn open_privately(url: &str) -> Result<()> {
    let (home, url) = (std::path::absolute(machine::home()?)?, url.replace('&', "&amp;").replace('"', "&quot;"));
    create_private_folder(&home)?;
    let page = home.join("open-dashboard.html");
    write_private_file(
        &page,
        format!(r#"<!doctype html><meta http-equiv="refresh" content="0;url={url}">"#).as_bytes(),
    )?;
    Ok(open::that_detached(page)?)
}
